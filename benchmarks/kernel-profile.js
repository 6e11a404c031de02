/** Where a plan's time goes. Each kind of step is run alone, on weights of zero, and timed through the whole browser. */

import { openDevice } from "../web_template/lib/engines/kernels/device.js";
import { prepareModel } from "../web_template/lib/engines/kernels/model.js";
import { Pipelines } from "../web_template/lib/engines/kernels/pipelines.js";
import { sizeNumber } from "../web_template/lib/engines/kernels/plan.js";
import { feedsOf } from "../web_template/lib/engines/kernels/wgsl/shader.js";
import { medianMs } from "./harness.js";

/** @import { Plan, Step } from "../web_template/lib/engines/kernels/plan.js" */
/** @import { Repeats } from "./harness.js" */

const ROWS_PER_TEXT = 4;

/**
 * @param {Plan} plan
 * @param {number[]} lengths The tokens of each text.
 */
export function feedsFor(plan, lengths) {
  /** @type {Record<string, number[]>} */
  const values = {
    segment_ids: lengths.flatMap((length, text) => Array(length).fill(text)),
    position_ids: lengths.flatMap((length) => [...Array(length).keys()]),
  };
  const tokens = values.segment_ids.length;
  /** @type {Record<string, number>} */
  const sizes = { tokens, new: tokens, rows: ROWS_PER_TEXT * lengths.length, markers: ROWS_PER_TEXT - 1 };
  return Object.fromEntries(
    feedsOf(plan).map(({ name, shape }) => {
      const dims = shape.map((n) =>
        typeof n === "number" ? n : (sizes[plan.sizes[sizeNumber(n) ?? 0]] ?? lengths.length),
      );
      return [name, { data: Int32Array.from(values[name] ?? Array(dims.reduce((a, b) => a * b)).fill(0)), dims }];
    }),
  );
}

/**
 * @param {{plan: string, loads: Record<string, number[]>} & Repeats} job
 * @returns {Promise<Record<string, Record<string, number>>>} By kind: its dispatches, and milliseconds for each load.
 */
export async function measure(job) {
  /** @type {Plan} */
  const plan = await (await fetch(job.plan)).json();
  const { device } = await openDevice();
  const pipelines = new Pipelines(device);
  const kinds = {
    all: plan.steps,
    ...Object.groupBy(plan.steps, ({ kind }) => kind),
    "one dispatch": plan.steps.slice(-1),
  };
  /** @type {Record<string, Record<string, number>>} */
  const found = {};
  for (const [kind, steps] of Object.entries(kinds)) {
    const { session } = await (await prepareModel(device, pipelines, { ...plan, steps })).open();
    found[kind] = { dispatches: steps.length };
    for (const [name, lengths] of Object.entries(job.loads)) {
      const feeds = feedsFor(plan, lengths);
      const run = async () => (await session.extend(null, feeds, session.outputNames)).present.dispose();
      found[kind][name] = await medianMs(run, job);
    }
    await session.release();
  }
  return found;
}
