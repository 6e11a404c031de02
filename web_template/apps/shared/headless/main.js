/** Runs one task of an app for `bundles/apps/headless.py`, which answers its model calls. One JSON message a line. */

import { TabshipError } from "../../../lib/errors.js";
import { modelsOver, RECORDINGS, recording } from "../recordings.js";

/** @import { Recordings, Replier } from "../recordings.js" */
/** @import { Evaluation } from "../types.js" */

const { process, console } = /** @type {any} */ (globalThis);
const lines = process.getBuiltinModule("node:readline").createInterface(process.stdin)[Symbol.asyncIterator]();
// Standard output carries the messages.
console.log = console.info = console.error;

async function receive() {
  process.stdin.ref();
  const { value } = await lines.next();
  process.stdin.unref();
  return JSON.parse(value);
}

/** @param {object} message */
const send = (message) => process.stdout.write(`${JSON.stringify(message)}\n`);

/** @type {{call: string[], settle: (reply: any) => void}[]} */
const waiting = [];

/** @param {string[]} asked Its name, and its arguments. */
async function call(...asked) {
  const reply = await new Promise((settle) => waiting.push({ call: asked, settle }));
  if ("refusal" in reply) throw new TabshipError("input", reply.refusal);
  return reply.result;
}

// Once every task waits for a model, their calls go as one batch. No timer decides it, so it is the same every time.
process.on("beforeExit", async () => {
  const batch = waiting.splice(0).sort((a, b) => (String(a.call) < String(b.call) ? -1 : 1));
  if (batch.length === 0) return;
  send({ calls: batch.map((each) => each.call) });
  const { replies } = await receive();
  for (const [at, { settle }] of batch.entries()) settle(replies[at]);
});

/** @param {Record<string, unknown>} table */
const inOrder = (table) => Object.fromEntries(Object.entries(table).sort(([a], [b]) => (a < b ? -1 : 1)));

/** @type {Replier} */
const python = {
  decide: (...asked) => call("decide", ...asked),
  embed: async (text) => (await call("embed", text)).vector,
};

/** @type {Record<string, (job: any) => Promise<unknown>>} */
const TASKS = {
  prepare: async ({ app, files, gateway }) => (await import(`../../${app}/headless.js`)).prepare(files, { gateway }),

  async record({ app, content }) {
    const { record } = await import(`../../${app}/headless.js`);
    /** @type {Recordings} */
    const recordings = { ...RECORDINGS, answers: {}, vectors: {} };
    const refusal = await record(content, modelsOver(recording(python, recordings), "cpu")).then(() => null, refusalOf);
    const [answers, vectors] = [recordings.answers, recordings.vectors].map(inOrder);
    return { recordings: { ...recordings, answers, vectors }, refusal };
  },

  async evaluate({ app, content }) {
    /** @type {{evaluations: Evaluation[]}} */
    const { evaluations } = await import(`../../${app}/evaluations.js`);
    const { evaluate } = await import("../evaluation/index.js");
    const results = [];
    for (const evaluation of evaluations) results.push(await evaluate(evaluation, content, modelsOver(python, "cpu")));
    return results;
  },
};

/** @param {unknown} error */
function refusalOf(error) {
  if (error instanceof TabshipError) return error.message;
  throw error;
}

const job = await receive();
await TASKS[job.task](job).then(
  (result) => send({ result }),
  (error) => send({ refusal: refusalOf(error) }),
);
