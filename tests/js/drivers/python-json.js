/** Evaluates each case, `{text}` or `{expression}`, and writes it out in every way that python-json.js can. */

import { dumps, float, parseJson, pretty } from "../../../web_template/lib/python-json.js";
import { answerCases } from "./job.js";

await answerCases(({ text, expression }) => {
  const value = expression ? new Function("float", `return ${expression}`)(float) : structuredClone(parseJson(text));
  return { dumps: dumps(value), pretty: pretty(value), reread: dumps(parseJson(pretty(value))) };
});
