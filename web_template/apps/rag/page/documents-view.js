/** The documents: adding and exporting them, how they are cut up, and the knowledge bases that they form. */

import { element, fill } from "../../../ui/dom.js";
import { count } from "../../../ui/format.js";
import { labelled, menu, toggle } from "../../../ui/widgets/fields.js";
import { columns, panel, stack } from "../../../ui/widgets/layout.js";
import { createImporter, downloadButton } from "../../shared/page/import-export.js";
import { basesOf, DEFAULT_DATASET, LIMITS, writeCorpus } from "../corpus.js";
import { createDocumentList } from "./document-list.js";

/** @import { AppContext } from "../../shared/types.js" */
/** @import { Corpus } from "../corpus.js" */
/** @import { Library, Options } from "../library.js" */

const MOST_SENTENCES = 8;

/**
 * @param {AppContext} context
 * @param {Library} library
 */
export function createDocumentsView(context, library) {
  const documentList = createDocumentList(context, library);
  const exporter = downloadButton({ id: "documents-export", label: "Export", name: "documents.json" }, () =>
    writeCorpus(library.corpus),
  );
  const list = panel({ title: "Knowledge bases", actions: [exporter] }, ...documentList.elements);
  const sides = stack(addingPanel(context, library), optionsPanel(context, library));
  // Counting passages cuts up every document, which waits until someone looks.
  library.addEventListener("change", () => (list.checkVisibility() ? documentList.show() : documentList.clear()));
  return { element: columns("wide-end", sides, list), onShow: documentList.show };
}

/**
 * @param {AppContext} context
 * @param {Library} library
 */
function addingPanel(context, library) {
  const names = element("datalist", { id: "documents-datasets" });
  const dataset = element("input", { id: "documents-dataset", list: names.id, placeholder: DEFAULT_DATASET });
  const offerNames = () => fill(names, ...basesOf(library.corpus).map((base) => new Option(base.name)));
  library.addEventListener("change", offerNames);
  offerNames();

  const importer = createImporter(
    {
      id: "documents",
      label: "Text",
      hint: "Plain text, Markdown, JSON or JSON Lines.",
      accept: ".txt,.md,.markdown,.json,.jsonl",
      multiple: true,
    },
    async (files) => {
      const typed = dataset.value.trim() || DEFAULT_DATASET;
      const named = basesOf(library.corpus).find(({ name }) => name.toLowerCase() === typed.toLowerCase());
      const change = await library.add(files, named?.dataset ?? typed);
      if (change.replaced.length === 0) return summaryOf(change.added);
      const replaced = `Replaced ${count(change.replaced.length, "document")} with a new version.`;
      context.offerUndo(replaced, () => library.restore(change));
      return `${summaryOf(change.added)} ${replaced}`;
    },
  );
  const unsaved =
    "This page cannot use the browser's storage, so what you add lasts only until you leave. Export it to keep it.";
  return panel(
    { title: "Add documents", hint: "They stay in this browser, and are embedded when they are first searched." },
    !library.store.lasting && element("p", { id: "documents-unsaved", class: "notice warning" }, unsaved),
    labelled("Knowledge base", dataset, "Pick one, or type a new name."),
    names,
    importer,
  );
}

/** @param {Corpus} added */
function summaryOf({ documents, claims, questions, routes, examples }) {
  const amounts = {
    document: documents,
    "labelled claim": claims,
    "labelled question": questions,
    route: routes,
    example: examples,
  };
  const parts = Object.entries(amounts).flatMap(([noun, { length }]) => (length > 0 ? count(length, noun) : []));
  return parts.length > 0 ? `Added ${new Intl.ListFormat("en-GB").format(parts)}.` : "All of that was here already.";
}

/**
 * @param {AppContext} context
 * @param {Library} library
 */
function optionsPanel(context, library) {
  const configure = context.guard((/** @type {Partial<Options>} */ changes) =>
    library.configure(changes).finally(show),
  );
  const sentences = numberMenu("documents-sentences", "Sentences in a passage", 1, MOST_SENTENCES, (amount) =>
    configure({ sentences: amount, overlap: Math.min(library.options.overlap, amount - 1) }),
  );
  const overlap = numberMenu("documents-overlap", "Sentences shared with the next", 0, MOST_SENTENCES - 1, (amount) =>
    configure({ overlap: amount }),
  );
  const k = numberMenu("documents-k", "Passages that the judge reads", 1, LIMITS.k, (amount) =>
    configure({ k: amount }),
  );
  const label = "Use the documents that came with this site";
  const bundled = toggle({ id: "documents-bundled", label, checked: false }, (on) => configure({ bundled: on }));

  function show() {
    const { options } = library;
    sentences.select.value = String(options.sentences);
    overlap.select.value = String(options.overlap);
    for (const option of overlap.select.options) option.disabled = Number(option.value) >= options.sentences;
    k.select.value = String(options.k);
    bundled.input.checked = options.bundled;
  }

  library.addEventListener("change", show);
  show();
  return panel(
    { title: "Retrieval", id: "retrieval", hint: "Once these are changed, the examples need the model." },
    sentences.element,
    overlap.element,
    k.element,
    bundled.element,
  );
}

/**
 * @param {string} id
 * @param {string} label
 * @param {number} least
 * @param {number} most
 * @param {(amount: number) => unknown} onChange
 */
function numberMenu(id, label, least, most, onChange) {
  const amounts = Array.from({ length: most - least + 1 }, (_, at) => String(least + at));
  return menu({ id, label }, amounts, (value) => onChange(Number(value)));
}
