/** Calls the decision family over a fake graph. Arguments and results are cloned, as they are for a worker. */

import { create } from "../../../web_template/lib/families/decision/index.js";
import { parseJson } from "../../../web_template/lib/python-json.js";
import { Turns } from "../../../web_template/lib/worker/turns.js";
import { fakeGraph } from "./fake-graph.js";
import { answerCases, job } from "./job.js";

let graph;
const family = await create({
  meta: job.meta,
  target: job.target,
  pace: new Turns("webgpu"),
  run: (feeds) => graph.run(feeds),
  readJson: async (name) => ({ "tokenizer.json": job.tokenizer })[name],
  importTokenizers: () => import("@huggingface/tokenizers"),
});

await answerCases(async ({ method, args, plain, outputs }) => {
  graph = fakeGraph(job.target, job.meta, outputs);
  const parsed = (plain ? JSON.parse : parseJson)(args);
  const returned = await family[method](...structuredClone(parsed));
  return { returned: structuredClone(returned), runs: graph.runs };
});
