/** Characters as the Rust tokenizers library sees them, whatever version of Unicode the browser has. */

import { unicodePattern } from "../unicode-pattern.js";
import { TABLES } from "./tables.js";

const END_OF_UNICODE = 0x110000;

/**
 * Where the ranges of a table begin and end.
 * @param {string} table
 */
export function edgesOf(table) {
  let point = 0;
  return table.split(/\s+/).map((step) => {
    point += Number.parseInt(step, 36);
    return point;
  });
}

/**
 * V8 does not optimize a pattern whose source is long, so only what needs an escape gets one.
 * @param {number} point
 */
const spelled = (point) =>
  point < 0x80 || (point >= 0xd800 && point < 0xe000) ? `\\u{${point.toString(16)}}` : String.fromCodePoint(point);

/**
 * The inside of a character class, under the `u` flag.
 * @param {string} name A table, or a major category such as L.
 * @param {boolean} [isNegated]
 */
export function classOf(name, isNegated = false) {
  const names = name.length > 1 ? [name] : Object.keys(TABLES).filter((key) => key.length === 2 && key[0] === name);
  const edges = new Set(isNegated ? [0, END_OF_UNICODE] : []);
  // Where one range ends and another begins, there is no edge.
  for (const edge of names.flatMap((key) => edgesOf(TABLES[key]))) if (!edges.delete(edge)) edges.add(edge);
  const sorted = [...edges].sort((a, b) => a - b);
  return sorted.map((edge, i) => (i % 2 === 0 ? spelled(edge) : `-${spelled(edge - 1)}`)).join("");
}

/**
 * Makes a function that changes all of a text but what `kept` captures.
 * @param {RegExp} kept
 * @param {(text: string) => string} change
 * @returns {(text: string) => string}
 */
function allBut(kept, change) {
  return (text) =>
    text
      .split(kept)
      .map((part, i) => (i % 2 === 0 ? change(part) : part))
      .join("");
}

/**
 * Rust normalizes by Unicode 9, so it does not reorder, compose or decompose what is newer.
 * @param {string} form NFC, NFD, NFKC or NFKD.
 * @returns {(text: string) => string}
 */
export function formNormalizer(form) {
  const older = allBut(unicodePattern(`([^${classOf("normalizable")}])`), (text) => text.normalize(form));
  return (text) => (text.normalize(form) === text ? text : older(text));
}

/** Rust lowers each character by itself, so a capital sigma never becomes a final one. */
export function lowerCaser() {
  const newer = unicodePattern(`([^\\P{Changes_When_Lowercased}${classOf("capital")}])`);
  return allBut(newer, (text) => text.replaceAll("Σ", "σ").toLowerCase());
}

/** @param {string} text */
export function escapePattern(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}
