/** Calls the pieces of the agent family that need no model. */

import { ground } from "../../../web_template/lib/families/agent/arguments/grounding.js";
import { hashText } from "../../../web_template/lib/families/agent/ngram-hashing.js";
import { readCatalogue, readTool } from "../../../web_template/lib/families/agent/tools/definitions.js";
import { canonicalCall, characters, frame } from "../../../web_template/lib/families/agent/transcript.js";
import { parseJson } from "../../../web_template/lib/python-json.js";
import { answerCases, job } from "./job.js";

const PARTS = {
  ground({ tool, texts, pointed, used }) {
    const asked = new Set();
    const point = (name) => {
      asked.add(name);
      return new Map(pointed).get(name) ?? null;
    };
    const { values, found, missing } = ground(tool, texts, point, used);
    const spans = Array.from(found, ([name, { span, by }]) => [name, span, by]);
    return { call: canonicalCall(tool.name, values), spans, missing, asked: [...asked] };
  },
  frame({ prompt, history }) {
    const { ids, passages } = frame(prompt, history);
    const widen = (passage) =>
      Array.from(ids.subarray(passage.start, passage.stop), (_, offset) => {
        const { start, end } = characters(passage, passage.start + offset, passage.start + offset);
        return passage.text.slice(start, end);
      });
    return { ids: [...ids], starts: passages.map(({ start }) => start), characters: passages.map(widen) };
  },
  readTool: (text) => readTool(parseJson(text)),
  readCatalogue: (text) => readCatalogue(parseJson(text)).map(({ tool, title, cause }) => ({ tool, title, cause })),
  hash: ([text, width]) => [...hashText(text, width)],
};

await answerCases(PARTS[job.part]);
