/** Runs one task of an app for `bundles/apps/headless.py`, which answers its model calls. One JSON message a line. */

import { TabshipError } from "../../../lib/errors.js";
import { modelsOver, RECORDINGS, recording } from "../recordings.js";

/** @import { Recordings, Replier } from "../recordings.js" */
/** @import { Evaluation } from "../types.js" */

const { process, console } = /** @type {any} */ (globalThis);
const lines = process.getBuiltinModule("node:readline").createInterface(process.stdin)[Symbol.asyncIterator]();
// Standard output carries the messages.
console.log = console.info = console.error;

const receive = async () => JSON.parse((await lines.next()).value);
/** @param {object} message */
const send = (message) => process.stdout.write(`${JSON.stringify(message)}\n`);

/**
 * Replies come in the order of the calls, so these may overlap.
 * @param {string} name
 * @param {string[]} args
 */
async function call(name, ...args) {
  send({ call: name, arguments: args });
  const reply = await receive();
  if ("refusal" in reply) throw new TabshipError("input", reply.refusal);
  return reply.result;
}

/** @type {Replier} */
const python = {
  decide: (...asked) => call("decide", ...asked),
  embed: async (text) => (await call("embed", text)).vector,
};

/** @type {Record<string, (job: any) => Promise<unknown>>} */
const TASKS = {
  prepare: async ({ app, files }) => (await import(`../../${app}/headless.js`)).prepare(files),

  async record({ app, content }) {
    const { record } = await import(`../../${app}/headless.js`);
    /** @type {Recordings} */
    const recordings = { ...RECORDINGS, answers: {}, vectors: {} };
    const refusal = await record(content, modelsOver(recording(python, recordings), "cpu")).then(() => null, refusalOf);
    return { recordings, refusal };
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
