/**
 * Calls that compile the runtime's shaders. It has a version of many for each alignment of a tensor's sizes, so the
 * probe leaves some out, and the first call that needs one waits for the compiler.
 */

/** @import { Call } from "../../types.js" */

/** @param {number} count Each is one token in any vocabulary that has English in it. */
const words = (count) => Array(count).fill("a").join(" ");

/**
 * @param {number} count
 * @param {number} options
 */
function questions(count, options) {
  const question = { type: "choice", instructions: "a", criteria: [..."abcde".slice(0, options)] };
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`q${index}`, question]));
}

// A size is read four at a time, two at a time or singly, so four in a row meet every case.
const SIZES = [1, 2, 3, 4];

/** @type {Call[]} For any family of text encoders. */
export const TEXT_WARM_UPS = [
  ...SIZES.map((size) => /** @type {Call} */ (["warmUp", [size + 10]])),
  ...SIZES.slice(1).map((size) => /** @type {Call} */ (["warmUp", Array(size).fill(17)])),
];

/** @type {Readonly<Record<string, Call[]>>} Short, since a real call may have to wait for one of them. */
export const WARM_UPS = Object.freeze({
  agent: [...SIZES, ...SIZES.map((size) => size + 32)].map(
    (size) => /** @type {Call} */ (["warmUp", "a".repeat(size)]),
  ),
  chat: [1, ...SIZES.map((size) => size + 4), ...SIZES.map((size) => size + 32)].map(
    (size) => /** @type {Call} */ (["warmUp", size]),
  ),
  decision: SIZES.flatMap((count) =>
    SIZES.map((size) => /** @type {Call} */ (["probe", words(count), questions(count, size + 1)])),
  ),
});
