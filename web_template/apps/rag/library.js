/** The documents that a page searches: those that came with the site, and those that its visitor added and stored. */

import { TabshipError } from "../../lib/errors.js";
import { droppingOthers, keepingOnly, VECTORS } from "../retrieval/embeddings.js";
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
} from "./corpus.js";
import { readDocuments } from "./import-files.js";
import { readRoute } from "./records.js";
import { differenceOf, undone, withoutTraces } from "./removal.js";
import { DEFAULT_K, PassageIndex, passagesOf } from "./search.js";

/** @import { Progress } from "../retrieval/embeddings.js" */
/** @import { Chunking } from "../retrieval/passages.js" */
/** @import { Store } from "../retrieval/store.js" */
/** @import { Models, UserFile } from "../shared/types.js" */
/** @import { Corpus, Scope } from "./corpus.js" */
/** @import { Difference } from "./removal.js" */
/** @import { Route } from "./router.js" */
/** @import { Document, Passage } from "./search.js" */

/** @typedef {Chunking & {k: number, bundled: boolean}} Options `bundled`: whether the site's documents are in use. */
/** @typedef {{own: Corpus, options: Options}} State */

const LIBRARY = "library";
export const SCHEMA = { version: 1, tables: [LIBRARY, VECTORS] };

/** Dispatches "change" when its documents, routes or options have changed, and also "write" if it changed them. */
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
  /** @type {string | undefined} Of what is stored, so that a tab need not read it all to know that it is behind. */
  #revision;
  /** @type {Set<string> | undefined} Of all the passages. */
  #texts;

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
    await this.#read();
  }

  /** Takes up what another tab has changed. */
  async catchUp() {
    const [revision] = await this.store.get(LIBRARY, ["revision"]);
    if (revision !== this.#revision) await this.#read();
  }

  /**
   * Adds all that the files hold, or nothing. A new version of a document takes the old one's place.
   * @param {UserFile[]} files
   * @param {string} [dataset] For the documents that name none.
   * @returns {Promise<Difference & {added: Corpus, replaced: Document[]}>}
   */
  async add(files, dataset) {
    let added = emptyCorpus();
    /** @type {Document[]} */
    let replaced = [];
    const difference = await this.#edit((own) => {
      const beside = this.options.bundled ? merge(this.bundled, own) : own;
      added = readDocuments(files, { dataset, beside });
      const ids = new Set(added.documents.map(({ id }) => id));
      replaced = beside.documents.filter(({ id }) => ids.has(id));
      return merge(own, added);
    });
    return { ...difference, added, replaced };
  }

  /** @param {string[]} docIds Of the visitor's own. */
  remove(docIds) {
    const gone = new Set(/** @type {(string | null)[]} */ (docIds));
    return this.#edit((own) => select(own, (docId) => !gone.has(docId)));
  }

  /** @param {Difference} difference As `add` or `remove` gave it. Documents that were only added stay. */
  async restore(difference) {
    await this.#edit((own) => {
      // One that only hid a document of the site's has nothing to be overwritten by.
      const hiding = difference.came.documents.filter(({ id }) => this.bundled.documents.some((old) => old.id === id));
      const documents = differenceOf(own, { ...own, documents: hiding }).gone.documents;
      const back = undone({ ...own, documents }, difference);
      requireWithinLimits(this.options.bundled ? merge(this.bundled, back) : back);
      return back;
    });
  }

  /** @param {Route} route Replaces the one with its id. */
  async setRoute(route) {
    const routes = [readRoute(route)];
    await this.#edit((own) => merge(own, { ...emptyCorpus(), routes }));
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
    const store = typeof scope.text === "string" ? transientStore() : keepingOnly(this.store, () => this.#textsInUse());
    return PassageIndex.embed(passages, models, { store, onProgress: this.onProgress }).finally(() =>
      this.onProgress?.(0, 0),
    );
  }

  /**
   * Whatever quoted a document that goes is taken out with it.
   * @param {(own: Corpus) => Corpus} change
   * @returns {Promise<Difference>}
   */
  async #edit(change) {
    const { before, after } = await this.#update(({ own, options }) => {
      const changed = change(own);
      const [was, is] = [own, changed].map((corpus) => merge(this.bundled, corpus).documents);
      return { own: withoutTraces(changed, was, is), options };
    });
    return differenceOf(before, after);
  }

  async #read() {
    const [own = this.own, options = this.options, revision] = await this.store.get(LIBRARY, [
      "own",
      "options",
      "revision",
    ]);
    this.#take({ own, options }, revision);
  }

  /** @param {(state: State) => State} change Starts from what is stored, which another tab may have changed. */
  #update(change) {
    return this.store.exclusively(async () => {
      await this.catchUp();
      const [before, state, revision] = [this.own, change(this), crypto.randomUUID()];
      const { own, options } = state;
      const stays = new Set(own.documents.map(({ text }) => text));
      // A vector is stored under its text, so it goes in the same write as its document.
      const dropping = before.documents.every(({ text }) => stays.has(text))
        ? []
        : await droppingOthers(
            passagesOf([...this.bundled.documents, ...own.documents], options).map(({ text }) => text),
            this.store,
          );
      const puts = Object.entries({ own, options, revision }).map(([key, put]) => ({ table: LIBRARY, key, put }));
      await this.store.write([...puts, ...dropping]);
      this.#take(state, revision);
      this.dispatchEvent(new Event("write"));
      return { before, after: own };
    });
  }

  /**
   * @param {State} state
   * @param {string | undefined} revision
   */
  #take({ own, options }, revision) {
    Object.assign(this, { own, options });
    this.corpus = selfContained(options.bundled ? merge(this.bundled, own) : own);
    this.#revision = revision;
    this.#passages = new Map();
    this.#indexes = new Map();
    this.#texts = undefined;
    this.dispatchEvent(new Event("change"));
  }

  async #textsInUse() {
    await this.catchUp();
    this.#texts ??= new Set(this.passages().map(({ text }) => text));
    return this.#texts;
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
