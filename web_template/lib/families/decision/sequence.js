/** Lays a question and a state out as tokens: `CLS instructions SEP (MASK option)... SEP state SEP`. */

import { TabshipError } from "../../errors.js";
import { dumps, toData } from "../../python-json.js";
import { QUESTION_TYPES } from "./questions.js";

/** @import { Meta } from "./meta.js" */
/** @import { Question } from "./questions.js" */

/** @typedef {(text: string) => number[]} Encode */

/**
 * @typedef {object} State
 * @property {number[]} tokens
 * @property {boolean} keepsEnd A list is taken for a history, so its newest entries survive a cut.
 */

/**
 * The part of a sequence that comes before the state.
 * @typedef {object} Head
 * @property {Question} question
 * @property {number[]} tokens
 * @property {number[]} markers Where each slot's MASK is.
 * @property {number} room How many tokens are left for the state.
 * @property {number} distinctOptions Cutting can leave two options with the same tokens.
 * @property {number | null} tokensPerOption Null unless the options were cut to fit the budget.
 */

/**
 * @typedef {object} Sequence
 * @property {Head} head
 * @property {number} typeId
 * @property {number[]} tokens
 * @property {number[]} positions
 * @property {number[]} optionIds In the parallel layout, slot + 1 inside an option. Otherwise 0.
 * @property {number} droppedTokens How much of the state did not fit.
 */

const MAX_OPTION_TOKENS = 48;
const MIN_OPTION_TOKENS = 4;
const RESERVED_INSTRUCTION_TOKENS = 16;
const MIN_INSTRUCTION_TOKENS = 8;

/**
 * @template Tokens
 * @param {unknown} state
 * @param {(text: string) => Tokens} encode
 * @returns {Omit<State, "tokens"> & {tokens: Tokens}}
 */
export function readState(state, encode) {
  const data = toData(state, "The state");
  if (data === null) throw new TabshipError("input", "The state is missing; pass the text, object or list to judge.");
  return { tokens: encode(typeof data === "string" ? data : dumps(data)), keepsEnd: Array.isArray(data) };
}

/**
 * @param {Question} question
 * @param {Encode} encode
 * @param {Meta} meta
 * @returns {Head}
 */
export function buildHead(question, encode, meta) {
  const { cls, sep, mask } = meta.special_tokens;
  let options = question.order.map((i) => [mask, ...encode(` ${question.options[i]}`).slice(0, MAX_OPTION_TOKENS)]);
  const spare = () => meta.head_max_len - options.flat().length;
  const share = Math.floor((meta.head_max_len - RESERVED_INSTRUCTION_TOKENS) / options.length);
  const tokensPerOption = spare() < RESERVED_INSTRUCTION_TOKENS ? Math.max(MIN_OPTION_TOKENS, share) : null;
  if (tokensPerOption !== null) options = options.map((option) => option.slice(0, tokensPerOption));

  const instructions = encode(`${question.type} question: ${question.instructions}`);
  const tokens = [cls, ...instructions.slice(0, Math.max(MIN_INSTRUCTION_TOKENS, spare())), sep];
  const markers = options.map((option) => tokens.push(...option) - option.length);
  tokens.push(sep);

  const fitting = markers.filter((marker) => marker < meta.max_len).length;
  if (fitting < markers.length) {
    throw new TabshipError(
      "input",
      `Question ${dumps(question.id)} has ${markers.length} options, but this model's ${meta.max_len} tokens hold ` +
        `only ${fitting} of them; spread them over several questions.`,
    );
  }
  const room = Math.max(0, meta.max_len - tokens.length - 1);
  return { question, tokens, markers, room, distinctOptions: new Set(options.map(String)).size, tokensPerOption };
}

/**
 * Starts every option at the same position, and resumes after the longest.
 * @param {Head} head
 * @param {number} length
 */
function parallelLayout({ tokens, markers }, length) {
  const positions = Array.from({ length: markers[0] }, (_, i) => i);
  const optionIds = positions.map(() => 0);
  let next = 0;
  for (const [slot, marker] of markers.entries()) {
    const size = (markers[slot + 1] ?? tokens.length - 1) - marker;
    for (let i = 0; i < size; i++) {
      positions.push(markers[0] + i);
      optionIds.push(slot + 1);
    }
    next = Math.max(next, markers[0] + size);
  }
  while (positions.length < length) {
    positions.push(next++);
    optionIds.push(0);
  }
  return { positions: positions.slice(0, length), optionIds: optionIds.slice(0, length) };
}

/**
 * @param {Head} head
 * @param {State} state
 * @param {Meta} meta
 * @returns {Sequence}
 */
export function buildSequence(head, state, meta) {
  const droppedTokens = Math.max(0, state.tokens.length - head.room);
  const kept = state.keepsEnd ? state.tokens.slice(droppedTokens) : state.tokens.slice(0, head.room);
  const tokens = [...head.tokens, ...kept, meta.special_tokens.sep].slice(0, meta.max_len);
  const layout =
    meta.option_layout === "parallel"
      ? parallelLayout(head, tokens.length)
      : { positions: tokens.map((_, i) => i), optionIds: tokens.map(() => 0) };
  return { head, typeId: QUESTION_TYPES.indexOf(head.question.type), tokens, ...layout, droppedTokens };
}
