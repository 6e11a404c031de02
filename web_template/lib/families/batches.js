/** What every encoder's feeds need: grouping sequences into runs, and building and reading tensors. */

/** @import { Pace, Tensor } from "../types.js" */

// Each holds its feeds and a buffer for its results.
const [FIRST_RUNS_UNDER_WAY, MAX_RUNS_UNDER_WAY] = [8, 256];
// A GPU cannot be made to drop what it has been sent.
const MAX_QUEUED_MS = 250;

/** @type {(values: number[], dims: number[]) => Tensor} */
export const int32 = (values, dims) => ({ data: Int32Array.from(values), dims });
/** @type {(values: number[], dims: number[]) => Tensor} */
export const int64 = (values, dims) => ({ data: BigInt64Array.from(values, BigInt), dims });
/** @type {(values: number[], length: number, filler?: number) => number[]} */
export const pad = (values, length, filler = 0) => values.concat(Array(length - values.length).fill(filler));
/** @param {{tokens: number[]}[]} sequences */
export const longest = (sequences) => Math.max(...sequences.map(({ tokens }) => tokens.length));
/** @param {{tokens: number[]}[]} sequences */
export const tokenCount = (sequences) => sequences.reduce((total, { tokens }) => total + tokens.length, 0);

/**
 * @param {Tensor} matrix
 * @param {number} index
 */
export function rowOf({ data, dims }, index) {
  return Array.from(/** @type {Float32Array} */ (data).subarray(index * dims[1], (index + 1) * dims[1]));
}

/**
 * Runs of neighbours that fit together. An item that does not fit even alone gets a run of its own.
 * @template Item
 * @param {Item[]} items
 * @param {(group: Item[]) => boolean} fits
 */
export function groupsOf(items, fits) {
  /** @type {Item[][]} */
  const groups = [];
  for (const item of items) {
    const open = groups.at(-1);
    if (open && fits([...open, item])) open.push(item);
    else groups.push([item]);
  }
  return groups;
}

/**
 * Starts runs without waiting for the one before, so that a GPU is never idle, but keeps only a moment's worth ahead.
 * @template Item, Result
 * @param {Item[][]} groups
 * @param {(group: Item[]) => Promise<Result>} run
 * @param {Pace} pace
 * @returns {Promise<Result[]>} It settles only when every run is over.
 */
export async function runAll(groups, run, pace) {
  /** @type {Promise<Result>[]} */
  const runs = [];
  /** @type {number[]} */
  const startedAt = [];
  const total = groups.reduce((count, group) => count + group.length, 0);
  let [finished, done, most] = [0, 0, FIRST_RUNS_UNDER_WAY];
  try {
    for (const group of groups) {
      while (runs.length - finished >= (pace.overlaps ? most : 1)) {
        await runs[finished];
        const isPrompt = performance.now() - startedAt[finished++] < MAX_QUEUED_MS;
        most = Math.min(Math.max(most + (isPrompt ? 1 : -1), 2), MAX_RUNS_UNDER_WAY);
      }
      if (done > 0 && pace.isDue()) {
        await Promise.all(runs.slice(finished));
        finished = runs.length;
        pace.report({ done, total });
        await pace.pause();
      }
      startedAt.push(performance.now());
      runs.push(run(group));
      runs.at(-1)?.catch(() => {});
      done += group.length;
    }
    pace.report({ done, total });
    return await Promise.all(runs);
  } finally {
    await Promise.allSettled(runs);
  }
}
