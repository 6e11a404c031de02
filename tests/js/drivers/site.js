/** Calls a site's own library in Node, as a server would. */

import { pathToFileURL } from "node:url";
import { answerCases, job } from "./job.js";

const { load } = await import(pathToFileURL(`${job.site}/lib/tabship.js`));
const model = await load(job.site, job.options);

await answerCases(async ([method, ...args]) => {
  if (method === "info") return model.info;
  if (args.at(-1)?.execute) args.at(-1).execute = ({ tool }) => ({ from: tool, city: "Quito" });
  const returned = await model[method](...args);
  return Array.isArray(returned) && returned.usage ? { items: returned, usage: returned.usage } : returned;
});
