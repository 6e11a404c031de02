/** The playground for embedders: a query and passages on one side, their ranking and vectors on the other. */

import { createRequestView } from "../workbench/request-view.js";
import { createEditor } from "./editor.js";
import { reportOf } from "./report.js";

/** @import { Task } from "../workbench/request-view.js" */
/** @import { Embedding, Request, Result } from "./types.js" */

const MOST_TEXTS = 12;

const USAGE = `const [query, ...passages] = await model.embedMany([
  "Where is my parcel?", "Track an order", "Reset a password",
]);
for (const { embedding } of passages) {
  console.log(cosine(query.embedding, embedding));
}`;

/**
 * A site records single texts. Each of the first few is offered as the query, with the others as its passages.
 * @param {{name: string, state_json: string, result: Embedding}[]} examples
 */
function recordings(examples) {
  const texts = examples.slice(0, MOST_TEXTS).map((example) => ({ ...example, text: JSON.parse(example.state_json) }));
  return texts.map((query) => {
    const others = texts.filter((other) => other !== query && other.text.trim() !== "");
    return {
      name: query.name,
      request: { query: query.text, passages: others.map(({ text }) => text), queryPrompt: null, passagePrompt: null },
      result: { query: query.result, passages: others.map(({ result }) => result) },
    };
  });
}

/** @type {Task<Request, Result>} */
const RANKING = {
  name: "embedder",
  heading: "Ranking",
  usage: () => USAGE,
  createEditor,
  recordings,
  keyOf: ({ query, passages, queryPrompt, passagePrompt }) =>
    JSON.stringify([query, passages, queryPrompt, passagePrompt]),
  validate() {},
  compute: async (model, { query, passages, queryPrompt, passagePrompt }) => ({
    query: await model.embed(query, { promptName: queryPrompt }),
    passages: await model.embedMany(passages, { promptName: passagePrompt }),
  }),
  reportOf,
  partsOf: ({ query, passages }) => [query, ...passages],
};

/** @param {import("../../ui/model-host.js").ModelHost} host */
export const createView = (host) => createRequestView(host, RANKING);
