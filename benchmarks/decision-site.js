/** One path of tabship's site, through the library. So its calls include tokenizing, and its first answer any probe. */

import { describe, load } from "../web_template/lib/tabship.js";
import { medianMs } from "./harness.js";

/** @import { Model } from "../web_template/lib/tabship.js" */
/** @import { Choice } from "../web_template/lib/types.js" */
/** @import { Repeats } from "./harness.js" */

/** @type {Model} */
let model;

/** @param {number} extra How many tokens longer than the shortest. */
const padded = (extra) => `a${" a".repeat(extra)}`;

/** @param {number} extra */
const question = (extra) => ({ type: "choice", instructions: padded(extra), criteria: ["a", "b", "c"] });

/**
 * Puts the files in the browser's cache, and times a return visit up to its first answer.
 * @param {{site: string, choice: Omit<Choice, "bytes">, first: number[]}} job `first` is the load of that answer.
 */
export async function openCached({ site, choice, first }) {
  await (await load(site, { ...choice, warmUp: false })).dispose();
  const picked = (await describe(site, { backend: choice.backend, variant: choice.variant })).choice;

  const began = { download: performance.now(), start: 0, probe: 0 };
  model = await load(site, {
    ...choice,
    warmUp: false,
    onProgress({ stage }) {
      began[stage] ||= performance.now();
    },
  });
  if (model.info.downloadedBytes > 0) throw new Error("The browser's cache did not keep the model.");
  await timeLoads(model, { loads: { first }, warmUps: 0, calls: 1 });
  return {
    threads: model.info.threads,
    isDefault:
      picked.engine === choice.engine && picked.compute === choice.compute && picked.weights === choice.weights,
    stagesMs: {
      read: began.start - began.download,
      start: began.probe - began.start,
      answer: performance.now() - began.probe,
    },
  };
}

/** @param {Parameters<typeof timeLoads>[1]} job */
export const time = (job) => timeLoads(model, job);

/**
 * @param {Model} model
 * @param {{loads: Record<string, number[]>} & Repeats} job A load is the tokens of each question in a call.
 * @param {() => Promise<unknown>} [before]
 * @returns {Promise<Record<string, number>>} The median milliseconds for each load.
 */
export async function timeLoads(model, job, before) {
  const shortest = (await model.tokenIds(padded(0), { q: question(0) }))[0].length;
  await before?.();
  /** @type {Record<string, number>} */
  const medians = {};
  for (const [name, lengths] of Object.entries(job.loads)) {
    const [least, total] = [Math.min(...lengths), lengths.reduce((sum, length) => sum + length)];
    const questions = Object.fromEntries(lengths.map((length, index) => [`q${index}`, question(length - least)]));
    const call = async () => {
      const tokens = (await model.decide(padded(least - shortest), questions)).usage.input_tokens;
      if (tokens !== total) throw new Error(`The load "${name}" needs ${total} tokens, and the model read ${tokens}.`);
    };
    medians[name] = await medianMs(call, job);
  }
  return medians;
}
