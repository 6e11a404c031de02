/** A conversation as the bytes that the model was trained to read. */

import { toData } from "../../python-json.js";
import { toJson } from "../chat/template/values.js";

/** @typedef {string | number | boolean | null} Scalar */
/** @typedef {Scalar | Value[] | {[field: string]: Value}} Value What an argument can be. */

/**
 * @typedef {object} Passage The prompt or a tool's result: text from which arguments may be taken.
 * @property {string} text
 * @property {number} start The position of its first byte in the transcript.
 * @property {number} stop One past its last.
 */

const MARKER_START = /<(?=\|(?:user|assistant|tool)\|>|\/?tool_(?:call|response)>)/g;

// What upstream's training rollouts give back for its own tools. Any other gets "done.".
const SIMULATED_RESULTS = new Map([
  ["grep_search", "src/main.py:12:    {pattern} appears here"],
  ["run_command", "src/main.py:12:    {command} appears here"],
  ["web_search", "1. example.com — overview of {query}"],
  ["get_news", "1. example.com — overview of {topic}"],
  ["run_tests", "All tests passed."],
  ["read_file", "<file contents>"],
  ["write_file", "written."],
  ["git_commit", "Committed abc123."],
]);

const encoder = new TextEncoder();

/**
 * @param {string} tool
 * @param {Record<string, Value>} values
 */
export function canonicalCall(tool, values) {
  return toJson(toData({ arguments: values, name: tool }), { ascii: true, separators: [",", ":"], sorted: true });
}

/**
 * @param {string} tool
 * @param {Record<string, Value>} values
 */
export function simulatedResult(tool, values) {
  const template = SIMULATED_RESULTS.get(tool) ?? "done.";
  return template.replace(/\{(\w+)\}/g, (_, name) => (typeof values[name] === "string" ? values[name] : ""));
}

/**
 * Markers are ordinary bytes and 0 ends a turn, so text must not spell them. Every offset stays as it is.
 * @param {string} text
 */
function asText(text) {
  return text.replace(MARKER_START, "[").replaceAll("\0", " ");
}

/**
 * The transcript ends with the assistant's marker, at whose last byte the heads decide.
 * @param {string} prompt
 * @param {{call: string | null, result: string | null}[]} [history] The steps that have been carried out.
 * @returns {{ids: Uint8Array, passages: Passage[]}}
 */
export function frame(prompt, history = []) {
  /** @type {Passage[]} */
  const passages = [];
  let framed = "";
  let size = 0;
  /** @param {string} text */
  const append = (text) => {
    framed += text;
    size += encoder.encode(text).length;
  };
  /** @type {(opening: string, text: string, closing: string) => void} */
  const appendPassage = (opening, text, closing) => {
    append(opening);
    const start = size;
    append(asText(text));
    passages.push({ text: text.toWellFormed(), start, stop: size });
    append(`${closing}<|assistant|>`);
  };
  appendPassage("<|user|>", prompt, "");
  for (const { call, result } of history) {
    append(`<tool_call>${asText(call ?? "")}</tool_call>`);
    appendPassage("<|tool|><tool_response>", result ?? "", "</tool_response>");
  }
  return { ids: encoder.encode(framed), passages };
}

/**
 * The slice of a passage's text that holds both of two bytes, widened to whole characters.
 * @param {Passage} passage
 * @param {number} firstPosition
 * @param {number} lastPosition
 */
export function characters({ text, start }, firstPosition, lastPosition) {
  // encodeInto stops before a character that does not fit whole.
  const [first, last] = [firstPosition, lastPosition].map(
    (position) => encoder.encodeInto(text, new Uint8Array(position - start)).read,
  );
  return { start: first, end: last + (Number(text.codePointAt(last)) > 0xffff ? 2 : 1) };
}
