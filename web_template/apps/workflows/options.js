/** A question's options, and the route keys that stand for them. */

import { keyText } from "../../lib/python-json.js";

/** @import { Question } from "./types.js" */

const LEVEL_RANGE = /^(\d+)(?:\s*-\s*(\d+)|(\+))?$/;

/**
 * @param {Question} question
 * @returns {{key: string, label: string}[]}
 */
export function optionsOf({ type, criteria }) {
  if (type === "noul") {
    return [
      { key: "true", label: "yes" },
      { key: "false", label: "no" },
    ];
  }
  /** @type {any[]} */
  const listed = Array.isArray(criteria) ? criteria : Object.keys(criteria);
  if (type === "score")
    return listed.map((text, level) => ({ key: String(level), label: `${level}: ${asText(text)}` }));
  return listed.map((label) => ({ key: keyText(label), label: keyText(label) }));
}

/**
 * @param {string} routeKey Such as "2", "0-1" or "2+".
 * @returns {{lowest: number, highest: number} | null}
 */
export function levelRange(routeKey) {
  const [, from, to, open] = LEVEL_RANGE.exec(routeKey.trim()) ?? [];
  const [lowest, highest] = [Number(from), open ? Infinity : Number(to ?? from)];
  return lowest <= highest ? { lowest, highest } : null;
}

/**
 * @param {Question["type"]} type
 * @param {string} routeKey
 * @param {string} optionKey
 */
export function covers(type, routeKey, optionKey) {
  if (type !== "score") return routeKey === optionKey;
  const range = levelRange(routeKey);
  return range !== null && range.lowest <= Number(optionKey) && Number(optionKey) <= range.highest;
}

/**
 * Instructions and levels may be any JSON.
 * @param {unknown} value
 */
export function asText(value) {
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}
