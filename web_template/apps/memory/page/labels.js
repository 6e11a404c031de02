/** How the page names statuses, verdicts and times. */

import { element } from "../../../ui/dom.js";
import { tag } from "../../../ui/widgets/controls.js";

/** @type {Map<string, [text: string, tone?: Parameters<typeof tag>[1]]>} */
const LABELS = new Map([
  ["active", ["Active", "good"]],
  ["confirmed", ["Confirmed", "good"]],
  ["needs_review", ["Needs review", "warning"]],
  ["superseded", ["Superseded", "danger"]],
  ["contradicted", ["Contradicted", "danger"]],
  ["deleted", ["Forgotten"]],
  ["directive", ["Command", "warning"]],
  ["command", ["Command", "warning"]],
  ["hypothetical", ["Question or proposal"]],
  ["forgotten", ["Forgotten"]],
  ["stale", ["Mark stale"]],
  ["rejudged", ["Judged again"]],
]);

/** @param {string} name A status, a verdict or an action. */
export const labelOf = (name) => LABELS.get(name)?.[0] ?? name.charAt(0).toUpperCase() + name.slice(1);

/** @param {string} name */
export const tagOf = (name) => tag(labelOf(name), LABELS.get(name)?.[1]);

/** @param {{text: string}} record A fact or an event. */
export const wordsOf = ({ text }) => text || "(forgotten)";

/** @param {string} text Somebody's own words, which may run from right to left. */
export const quotation = (text) => element("q", { dir: "auto" }, text);

/**
 * What a record says, with its status or verdict at the end of the line.
 * @param {string | Node} subject
 * @param {string} name
 */
export function headline(subject, name) {
  const words = typeof subject === "string" ? element("span", { class: "words", dir: "auto" }, subject) : subject;
  return element("div", { class: "headline spread" }, words, tagOf(name));
}

/** @param {(string | null | false)[]} parts */
export const details = (...parts) => element("span", { class: "hint" }, parts.filter(Boolean).join(" · "));

const TIME = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });

/** @param {number} ms */
export const when = (ms) => TIME.format(ms);
