/** The documents that a page searches: those that came with the site, and those that its visitor added and stored. */

import { TabshipError } from "../../lib/errors.js";
import { keepVectorsOf, VECTORS } from "../retrieval/embeddings.js";
import { DEFAULT_CHUNKING, requireChunking } from "../retrieval/passages.js";
import { transientStore } from "../retrieval/store.js";
import {
  emptyCorpus,
  LIMITS,
  merge,
  requireAtMost,
  requireWithinLimits,
  routesOf,
  select,
  selfContained,
  writeCorpus,
} from "./corpus.js";
import { readDocuments } from "./import-files.js";
import { readRoute } from "./records.js";
import { DEFAULT_K, PassageIndex, passagesOf } from "./search.js";

/** @import { Progress } from "../retrieval/embeddings.js" */
/** @import { Chunking } from "../retrieval/passages.js" */
/** @import { Store } from "../retrieval/store.js" */
/** @import { Models, UserFile } from "../shared/types.js" */
/** @import { Corpus, Scope } from "./corpus.js" */
/** @import { Route } from "./router.js" */
/** @import { Document, Passage } from "./search.js" */

/** @typedef {Chunking & {k: number, bundled: boolean}} Options `bundled`: whether the site's documents are in use. */
/** @typedef {{own: Corpus, options: Options}} State */

const LIBRARY = "library";
export const SCHEMA = { version: 1, tables: [LIBRARY, VECTORS] };

/** Dispatches "change" when its documents, routes or options have changed. */
export class Library extends EventTarget {
  /** @type {Options} */
  options = { ...DEFAULT_CHUNKING, k: DEFAULT_K, bundled: true };
  /** What the visitor added. */
  own = emptyCorpus();
  /** @type {Progress | undefined} It is told 0 of 0 once an index is built, or has failed. */
  onProgress;
  store = transientStore();
  /** @type {Map<string, Passage[]>} By document. */
  #passages = new Map();
  /** @type {Map<string, Promise<PassageIndex>>} Of all the documents, by the models that embedded them. */
  #indexes = new Map();

  /** @param {Corpus} [bundled] */
  constructor(bundled = emptyCorpus()) {
    super();
    this.bundled = bundled;
    /** All that is in use. */
    this.corpus = bundled;
  }

  get routes() {
    return routesOf(this.corpus);
  }

  /** @param {Store} store With the tables of `SCHEMA`. */
  async open(store) {
    this.store = store;
    this.#take(await this.#stored());
  }

  /**
   * Adds all that the files hold, or nothing.
   * @param {UserFile[]} files
   * @param {string} [dataset] For the documents that name none.
   * @returns {Promise<Corpus>} What was new.
   */
  add(files, dataset) {
    return this.#addBeside(this.bundled, files, dataset);
  }

  /**
   * @param {string[]} docIds Of the visitor's own. Their vectors go too, since those are stored under their text.
   * @returns {Promise<Corpus>} What was removed.
   */
  async remove(docIds) {
    const gone = new Set(/** @type {(string | null)[]} */ (docIds));
    let removed = emptyCorpus();
    await this.#update(({ own, options }) => {
      removed = select(own, (docId) => gone.has(docId));
      return { own: select(own, (docId) => !gone.has(docId)), options };
    });
    await this.#dropUnusedVectors();
    return removed;
  }

  /** @param {Corpus} removed As `remove` gave it. */
  async restore(removed) {
    // One that was added while the site's were switched off may have taken the place of one of those.
    const ids = new Set(/** @type {(string | null)[]} */ (removed.documents.map(({ id }) => id)));
    const others = select(this.bundled, (docId) => !ids.has(docId));
    await this.#addBeside(others, [{ name: "removed.json", text: writeCorpus(removed) }]);
  }

  /** @param {Route} route Replaces the one with its id. */
  async setRoute(route) {
    const routes = [readRoute(route)];
    await this.#update(({ own, options }) => ({ own: merge(own, { ...emptyCorpus(), routes }), options }));
  }

  /** @param {Partial<Options>} changes */
  async configure(changes) {
    await this.#update(({ own, options }) => {
      const next = { ...options, ...changes };
      requireChunking(next);
      if (!(Number.isInteger(next.k) && next.k >= 1 && next.k <= LIMITS.k)) {
        throw new TabshipError("input", `The judge reads from 1 to ${LIMITS.k} passages, not ${next.k}.`);
      }
      if (next.bundled && !options.bundled) requireWithinLimits(merge(this.bundled, own));
      return { own, options: next };
    });
  }

  /**
   * @param {Scope} scope
   * @returns {Document[]}
   */
  documents({ docId, dataset, text } = {}) {
    if (typeof text === "string") return [{ id: "", title: "Pasted text", dataset: "", text }];
    const found = this.corpus.documents.filter((each) =>
      docId ? each.id === docId : !dataset || each.dataset === dataset,
    );
    if (docId && found.length === 0) throw new TabshipError("input", `There is no document "${docId}".`);
    return found;
  }

  /** @param {Scope} scope */
  passages(scope = {}) {
    if (typeof scope.text === "string") {
      requireAtMost(scope.text.length, LIMITS.characters, "characters", "Paste less.");
      return passagesOf(this.documents(scope), this.options);
    }
    return this.documents(scope).flatMap((document) => {
      const passages = this.#passages.get(document.id) ?? passagesOf([document], this.options);
      this.#passages.set(document.id, passages);
      return passages;
    });
  }

  /**
   * Embeds only what the scope holds, and of that only what is not stored.
   * @param {Models} models
   * @param {Scope} scope
   */
  index(models, scope = {}) {
    if (typeof scope.text === "string" || scope.docId || scope.dataset) return this.#build(models, scope);
    const [indexes, key] = [this.#indexes, `${models.source} ${models.embedderId}`];
    const index = indexes.get(key) ?? this.#build(models, scope);
    indexes.set(key, index);
    index.catch(() => indexes.delete(key));
    return index;
  }

  /**
   * @param {Models} models
   * @param {Scope} scope
   */
  async #build(models, scope) {
    const passages = this.passages(scope);
    requireAtMost(passages.length, LIMITS.passages, "passages", "Make the passages longer, or search fewer documents.");
    // Recorded vectors came from another machine's arithmetic, and pasted text is not to be kept.
    if (models.source === "recorded") return PassageIndex.embed(passages, models);
    const store = typeof scope.text === "string" ? transientStore() : this.store;
    return PassageIndex.embed(passages, models, { store, onProgress: this.onProgress }).finally(() =>
      this.onProgress?.(0, 0),
    );
  }

  /**
   * @param {Corpus} bundled
   * @param {UserFile[]} files
   * @param {string} [dataset]
   */
  async #addBeside(bundled, files, dataset) {
    let added = emptyCorpus();
    await this.#update(({ own, options }) => {
      added = readDocuments(files, { dataset, beside: options.bundled ? merge(bundled, own) : own });
      return { own: merge(own, added), options };
    });
    return added;
  }

  /** @returns {Promise<State>} */
  async #stored() {
    const [own = this.own, options = this.options] = await this.store.get(LIBRARY, ["own", "options"]);
    return { own, options };
  }

  /** @param {(state: State) => State} change Starts from what is stored, which another tab may have changed. */
  #update(change) {
    return this.store.exclusively(async () => {
      const state = change(await this.#stored());
      await this.store.write(Object.entries(state).map(([key, put]) => ({ table: LIBRARY, key, put })));
      this.#take(state);
    });
  }

  /** @param {State} state */
  #take({ own, options }) {
    Object.assign(this, { own, options });
    this.corpus = selfContained(options.bundled ? merge(this.bundled, own) : own);
    this.#passages = new Map();
    this.#indexes = new Map();
    this.dispatchEvent(new Event("change"));
  }

  #dropUnusedVectors() {
    const resting = this.options.bundled ? [] : passagesOf(this.bundled.documents, this.options);
    const texts = [...this.passages(), ...resting].map(({ text }) => text);
    return keepVectorsOf(texts, this.store);
  }
}

/** @type {WeakMap<Corpus, Library>} */
const libraries = new WeakMap();

/**
 * The one library over a site's content, so that the evaluations see what was added on the page.
 * @param {Corpus} content
 */
export function libraryOf(content) {
  const library = libraries.get(content) ?? new Library(content);
  libraries.set(content, library);
  return library;
}
