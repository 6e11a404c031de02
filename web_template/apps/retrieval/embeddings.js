/** Embeds each text once. A vector is stored under its text and its embedder, so no change of either finds a stale one. */

/** @import { Models } from "../shared/types.js" */
/** @import { Store, Write } from "./store.js" */

/** @typedef {(done: number, total: number) => void} Progress Counts the texts not yet stored. Throw to stop. */

export const VECTORS = "vectors";

/** Each batch is stored as it comes, so a tab that was closed goes on from there. */
const BATCH = 32;

/**
 * @param {string[]} texts
 * @param {Models} models
 * @param {Store} store
 * @param {Progress} [onProgress]
 * @returns {Promise<Float32Array[]>}
 */
export async function embedStored(texts, models, store, onProgress) {
  const keyOf = (/** @type {string} */ text) => `${models.embedderId}\n${text}`;
  const distinct = [...new Set(texts)];
  const found = await store.get(VECTORS, distinct.map(keyOf));
  const vectors = new Map(distinct.map((text, i) => [text, found[i]]));
  const missing = distinct.filter((text) => !vectors.get(text));
  if (missing.length > 0) onProgress?.(0, missing.length);
  for (let done = 0; done < missing.length; done += BATCH) {
    const batch = missing.slice(done, done + BATCH);
    const embedded = await models.embed(batch);
    for (const [i, text] of batch.entries()) vectors.set(text, embedded[i]);
    await store.write(batch.map((text, i) => ({ table: VECTORS, key: keyOf(text), put: embedded[i] })));
    onProgress?.(done + batch.length, missing.length);
  }
  return texts.map((text) => vectors.get(text));
}

/** @param {string} key */
const textOf = (key) => key.slice(key.indexOf("\n") + 1);

/**
 * The writes that drop the vectors of all other texts.
 * @param {string[]} texts
 * @param {Store} store
 * @returns {Promise<Write[]>}
 */
export async function droppingOthers(texts, store) {
  const wanted = new Set(texts);
  const unwanted = (await store.keys(VECTORS)).filter((key) => !wanted.has(textOf(key)));
  return unwanted.map((key) => ({ table: VECTORS, remove: key }));
}

/**
 * A store for `embedStored`, since a text may be deleted, in any tab, while the model embeds it.
 * @param {Store} store
 * @param {() => Promise<Set<string>>} textsInUse Is called under the store's lock.
 * @returns {Store}
 */
export const keepingOnly = (store, textsInUse) => ({
  ...store,
  write: (writes) =>
    store.exclusively(async () => {
      const wanted = await textsInUse();
      await store.write(writes.filter((write) => "key" in write && wanted.has(textOf(write.key))));
    }),
});
