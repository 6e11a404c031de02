/** Python's `strftime`, whose names are English wherever the visitor is. */

import { fail } from "./values.js";

const DAY_MS = 86_400_000;

/** @type {(n: number, width?: number) => string} */
const padded = (n, width = 2) => String(n).padStart(width, "0");

/** @type {Record<string, (date: Date) => string>} */
const FIELDS = {
  Y: (date) => String(date.getFullYear()),
  y: (date) => padded(date.getFullYear() % 100),
  m: (date) => padded(date.getMonth() + 1),
  d: (date) => padded(date.getDate()),
  e: (date) => String(date.getDate()).padStart(2),
  j: (date) =>
    padded(
      (Date.UTC(date.getFullYear(), date.getMonth(), date.getDate()) - Date.UTC(date.getFullYear(), 0, 0)) / DAY_MS,
      3,
    ),
  b: (date) => FIELDS.B(date).slice(0, 3),
  B: (date) => date.toLocaleString("en-US", { month: "long" }),
  a: (date) => FIELDS.A(date).slice(0, 3),
  A: (date) => date.toLocaleString("en-US", { weekday: "long" }),
  H: (date) => padded(date.getHours()),
  I: (date) => padded(date.getHours() % 12 || 12),
  M: (date) => padded(date.getMinutes()),
  S: (date) => padded(date.getSeconds()),
  p: (date) => (date.getHours() < 12 ? "AM" : "PM"),
  F: (date) => strftime(date, "%Y-%m-%d"),
  T: (date) => strftime(date, "%H:%M:%S"),
  // transformers' date has no time zone.
  z: () => "",
  Z: () => "",
  "%": () => "%",
};

/** @type {(date: Date, format: string) => string} */
export function strftime(date, format) {
  return format.replace(/%(-?)(.)/g, (whole, bare, letter) => {
    const text = (FIELDS[letter] ?? fail(`a page cannot write ${whole} in a date`))(date);
    return bare ? text.replace(/^[0 ]+(?=\d)/, "") : text;
  });
}
