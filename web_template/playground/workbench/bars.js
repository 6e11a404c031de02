/** A list of labelled bars. */

import { element } from "../dom.js";
import { percent } from "../wording.js";

/**
 * @typedef {object} Bar
 * @property {string} label
 * @property {number} fraction How much of the track is filled.
 * @property {boolean} top Whether this is the one that was chosen.
 * @property {string} [amount] The figure beside it, for a bar that is not a probability.
 */

/** @param {Bar[]} bars */
export function barList(bars) {
  return element("ul", { class: "bars" }, ...bars.map(row));
}

/** @param {Bar} bar */
function row({ label, fraction, top, amount = percent(fraction) }) {
  const track = element("span", { class: "track" });
  track.style.setProperty("--fraction", String(fraction));
  return element(
    "li",
    { class: top && "top" },
    element("span", {}, element("span", { dir: "auto" }, label)),
    track,
    element("span", { class: "amount" }, amount),
  );
}
