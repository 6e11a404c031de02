/** Lists the documents by knowledge base, shows their passages, and removes those that the visitor added. */

import { element, fill, setText } from "../../../ui/dom.js";
import { count } from "../../../ui/format.js";
import { tag } from "../../../ui/widgets/controls.js";
import { searchField } from "../../../ui/widgets/fields.js";
import { disclosure, emptyNote, hintLine } from "../../../ui/widgets/layout.js";
import { guardedButton } from "../../shared/page/error-bar.js";
import { basesOf } from "../corpus.js";
import { routeForm } from "./route-form.js";

/** @import { AppContext } from "../../shared/types.js" */
/** @import { Library } from "../library.js" */
/** @import { Route } from "../router.js" */
/** @import { Document, Passage } from "../search.js" */

const MOST_DOCUMENTS_SHOWN = 25;
const MOST_PASSAGES_SHOWN = 200;

/**
 * @param {AppContext} context
 * @param {Library} library
 */
export function createDocumentList(context, library) {
  const totals = element("p", { id: "documents-totals", class: "hint" });
  const filter = searchField(
    { id: "documents-filter", label: "Find a document by its title", placeholder: "Find a title" },
    show,
  );
  const list = element("div", { id: "shelves", class: "stack" });

  const remove = context.guard(async (/** @type {Document[]} */ documents) => {
    const removed = await library.remove(documents.map(({ id }) => id));
    const what = count(documents.length, "document");
    context.offerUndo(`Removed ${what}.`, () => library.restore(removed));
  });
  const removeAll = context.button(
    { id: "documents-clear", class: "button secondary destructive" },
    "Remove all of yours",
    () => remove(library.own.documents),
  );

  /**
   * @param {Route} base
   * @param {number} at
   */
  function shelf(base, at) {
    const wanted = filter.value.trim().toLowerCase();
    const own = new Set(library.own.documents);
    const documents = library
      .documents({ dataset: base.dataset })
      .filter(({ title }) => title.toLowerCase().includes(wanted));
    // The visitor's own come first, so that what was just added is on view.
    const shown = [
      ...documents.filter((each) => own.has(each)).reverse(),
      ...documents.filter((each) => !own.has(each)),
    ];
    const more = shown.splice(MOST_DOCUMENTS_SHOWN).length;
    const rows = shown.map((each) =>
      documentRow(each, library.passages({ docId: each.id }), own.has(each) && (() => remove([each]))),
    );
    return element(
      "section",
      { class: "shelf", hidden: documents.length === 0 },
      element("h4", { class: "part", dir: "auto" }, base.name),
      element("p", { class: "hint", dir: "auto" }, `To the router, this is “${base.description}”.`),
      routeForm(base, `route-${at}`, context, library),
      element("ul", {}, ...rows),
      more > 0 && hintLine(`And ${count(more, "more document")}. Find one by its title.`),
    );
  }

  function show() {
    const { documents } = library.corpus;
    setText(totals, `${count(documents.length, "document")} in ${count(library.passages().length, "passage")}.`);
    removeAll.hidden = library.own.documents.length === 0;
    const shelves = basesOf(library.corpus).map(shelf);
    const nothing = documents.length === 0 ? "There are no documents yet. Add some." : "No title has those words.";
    fill(list, ...shelves, shelves.every(({ hidden }) => hidden) && emptyNote(nothing));
  }

  return { elements: [totals, filter, list, removeAll], show, clear: () => fill(list) };
}

/**
 * @param {Document} document
 * @param {Passage[]} passages
 * @param {(() => void) | false} onRemove
 */
function documentRow({ id, title }, passages, onRemove) {
  const list = element("ol", { class: "excerpt" });
  const more = passages.length - MOST_PASSAGES_SHOWN;
  const details = disclosure(title, list, more > 0 && hintLine(`And ${count(more, "more passage")}.`));
  details.addEventListener("toggle", () => {
    fill(list, ...passages.slice(0, MOST_PASSAGES_SHOWN).map(({ text }) => element("li", { dir: "auto" }, text)));
  });
  const facts = element(
    "span",
    { class: "row" },
    onRemove && tag("Yours"),
    element("span", { class: "hint amount" }, count(passages.length, "passage")),
    onRemove && guardedButton({ class: "remove", "aria-label": `Remove ${title}` }, "×", onRemove),
  );
  return element(
    "li",
    {},
    element("div", {}, details, element("p", { class: "hint document-id" }, `docId: ${id}`)),
    facts,
  );
}
