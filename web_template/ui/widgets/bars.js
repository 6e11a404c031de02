/** A list of labelled bars. */

import { element } from "../dom.js";
import { count, percent } from "../format.js";
import { summaryLine } from "./layout.js";

/**
 * @typedef {object} Bar
 * @property {string} label
 * @property {number} fraction How much of the track is filled.
 * @property {boolean} top Whether this is the one that was chosen.
 * @property {string} [amount] The figure beside it, for a bar that is not a probability.
 */

const MOST_BARS_IN_ORDER = 10;
const LEADING_BARS = 6;

/** @param {Bar[]} bars */
export function barList(bars) {
  const rows = bars.map((bar) => barRow(bar, bar.top && "top", element("span", { dir: "auto" }, bar.label)));
  return element("ul", { class: "bars" }, ...rows);
}

/**
 * A few bars keep their order. Many are ranked, and all but the leading and the chosen ones are folded away.
 * @param {Bar[]} bars
 * @param {string} noun What each stands for, such as "option".
 */
export function foldedBars(bars, noun) {
  if (bars.length <= MOST_BARS_IN_ORDER) return [barList(bars)];
  const ranked = bars.toSorted((a, b) => b.fraction - a.fraction || Number(b.top) - Number(a.top));
  const rest = ranked.splice(Math.max(LEADING_BARS, bars.filter(({ top }) => top).length));
  const summary = summaryLine(count(rest.length, `less likely ${noun}`));
  return [barList(ranked), ...(rest.length > 0 ? [element("details", {}, summary, barList(rest))] : [])];
}

/** @param {number} fraction */
export function track(fraction) {
  const node = element("span", { class: "track" });
  node.style.setProperty("--fraction", String(fraction));
  return node;
}

/**
 * @param {Pick<Bar, "fraction" | "amount">} bar
 * @param {string | false} kind
 * @param {import("../dom.js").Child[]} label
 */
export function barRow({ fraction, amount = percent(fraction) }, kind, ...label) {
  const figure = element("span", { class: "amount" }, amount);
  return element("li", { class: kind }, element("span", {}, ...label), track(fraction), figure);
}
