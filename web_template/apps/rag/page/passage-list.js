/** Retrieved passages, each with its score and its place in its document. */

import { element } from "../../../ui/dom.js";
import { signed } from "../../../ui/format.js";
import { disclosure } from "../../../ui/widgets/layout.js";

/** @import { Document, Hit, PassageIndex } from "../search.js" */

const SURROUNDING_CHARACTERS = 400;

/**
 * @param {Hit[]} hits
 * @param {PassageIndex} index That they came from.
 * @param {Document[]} documents
 */
export function passageList(hits, index, documents) {
  const items = hits.map((hit) => {
    const { title, text } = /** @type {Document} */ (documents.find(({ id }) => id === hit.docId));
    const siblings = index.passages.filter(({ docId }) => docId === hit.docId);
    const place = `passage ${siblings.findIndex(({ start }) => start === hit.start) + 1} of ${siblings.length}`;
    const hybrid = hit.score === hit.cosine ? "" : `hybrid ${hit.score.toFixed(2)} · `;
    return element(
      "li",
      {},
      element("p", { dir: "auto" }, hit.text),
      disclosure(`${title}, ${place}`, inItsPlace(text, hit)),
      element("span", { class: "hint amount" }, `${hybrid}cosine ${signed(hit.cosine.toFixed(2))}`),
    );
  });
  return element("ol", { class: "passages" }, ...items);
}

/**
 * @param {string} text
 * @param {Hit} hit
 */
function inItsPlace(text, { start, end }) {
  const [from, to] = [Math.max(0, start - SURROUNDING_CHARACTERS), end + SURROUNDING_CHARACTERS];
  const before = from > 0 ? `…${text.slice(from, start).replace(/^\S+/, "")}` : text.slice(0, start);
  const after = to < text.length ? `${text.slice(end, to).replace(/(?<=\s)\S+$/, "")}…` : text.slice(end);
  return element("p", { class: "excerpt", dir: "auto" }, before, element("mark", {}, text.slice(start, end)), after);
}
