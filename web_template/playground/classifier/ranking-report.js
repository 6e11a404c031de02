/** A reranker's result as the output panel shows it: the passages, best first. */

import { element } from "../../ui/dom.js";
import { count, difference, signed, tokenCount } from "../../ui/format.js";
import { track } from "../../ui/widgets/bars.js";

/** @import { Meta, Ranking } from "./types.js" */

/** @type {(live: Ranking, recorded: Ranking) => {agrees: boolean, text: string}} */
function matchOf(live, recorded) {
  const theirs = new Map(recorded.ranking.map(({ index, score }) => [index, score]));
  const gap = Math.max(...live.ranking.map(({ index, score }) => Math.abs(score - Number(theirs.get(index)))));
  const agrees = live.ranking.every(({ index }, place) => index === recorded.ranking[place].index);
  const verdict = agrees ? "matches" : "differs from";
  return { agrees, text: `The order ${verdict} PyTorch's recording; scores differ by ${difference(gap)} at most.` };
}

/**
 * @param {string[]} passages
 * @param {Ranking} result
 * @param {Ranking | undefined} recorded
 * @param {Meta} meta
 * @returns {import("../workbench/output-panel.js").Report}
 */
export function reportOf(passages, result, recorded, meta) {
  const isShare = meta.ranks_by_sigmoid || meta.activation === "sigmoid";
  const rows = result.ranking.map(({ index, score }) =>
    element(
      "li",
      {},
      element("p", { class: "passage", dir: "auto" }, passages[index]),
      element("span", { class: "amount" }, signed(score.toFixed(isShare ? 3 : 2))),
      track(isShare ? score : 1 / (1 + Math.exp(-score))),
    ),
  );
  const notice = `Truncated: the model reads ${count(meta.max_len, "token")} at most of a query and a passage.`;
  return {
    size: `${count(passages.length, "passage")}, ${tokenCount(result.usage)}`,
    body: [
      ...(result.usage.truncated ? [element("p", { class: "notice warning" }, notice)] : []),
      element("ol", { class: "ranking", "aria-label": "Passages, best first" }, ...rows),
    ],
    match: recorded && matchOf(result, recorded),
  };
}
