/** What the tasks that give logits for each token do alike. */

import { openTokenizer, usageOf } from "./encoding.js";
import { runTexts, warmUp } from "./feeds.js";
import { flagged } from "./scripts.js";
import { windowsOver } from "./windows.js";

/** @import { FamilyContext } from "../../types.js" */
/** @import { Usage } from "./encoding.js" */
/** @import { Window } from "./windows.js" */

/**
 * @typedef {object} Read
 * @property {string[]} texts
 * @property {(Window & {logits: number[][]})[]} windows With a row of logits for each of the sequence's tokens.
 * @property {boolean} isFinite
 * @property {Usage} usage
 */

const PROBED_LOGITS = 64;

/**
 * @param {FamilyContext} context
 * @param {(input: unknown) => string[]} readTexts Checks a call's input.
 */
export async function createTokenTask(context, readTexts) {
  const tokenizer = await openTokenizer(context);
  /** @param {unknown} input */
  const windowsOf = (input) => windowsOver(readTexts(input), tokenizer, context.meta);

  /** @type {(input: unknown) => Promise<Read>} */
  async function read(input) {
    const [texts, laidOut] = [readTexts(input), windowsOf(input)];
    const outputs = await runTexts(laidOut, "logits", context);
    const windows = laidOut.map((window, i) => {
      const width = outputs[i].length / window.tokens.length;
      return { ...window, logits: window.tokens.map((_, at) => outputs[i].slice(at * width, (at + 1) * width)) };
    });
    const { usage } = flagged({ usage: { ...usageOf(windows), windows: windows.length } }, context.meta, texts);
    return { texts, windows, isFinite: outputs.every((output) => output.every(Number.isFinite)), usage };
  }

  /** @param {unknown} input */
  const probe = async (input) => (await read(input)).windows[0].logits.flat().slice(-PROBED_LOGITS);

  return { tokenizer, windowsOf, read, methods: { probe, warmUp: warmUp("logits", context) } };
}
