/** A list of labelled bars. */

import { element } from "../dom.js";
import { count, percent } from "../format.js";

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
  return element("ul", { class: "bars" }, ...bars.map(row));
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
  const summary = element("summary", {}, element("span", {}, count(rest.length, `less likely ${noun}`)));
  return [barList(ranked), ...(rest.length > 0 ? [element("details", {}, summary, barList(rest))] : [])];
}

/** @param {number} fraction */
export function track(fraction) {
  const node = element("span", { class: "track" });
  node.style.setProperty("--fraction", String(fraction));
  return node;
}

/** @param {Bar} bar */
function row({ label, fraction, top, amount = percent(fraction) }) {
  return element(
    "li",
    { class: top && "top" },
    element("span", {}, element("span", { dir: "auto" }, label)),
    track(fraction),
    element("span", { class: "amount" }, amount),
  );
}
