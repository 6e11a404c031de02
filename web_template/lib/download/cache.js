/** Verified parts in Cache Storage, by hash. A full or absent cache only means downloading again. */

/** @import { Part, Site, StoredFile } from "../site/index.js" */

const CACHE_NAME = "tabship-parts-v1";

/**
 * @template T
 * @param {string} siteUrl
 * @param {(cache: Cache) => Promise<T>} use
 * @returns {Promise<T | undefined>}
 */
async function withCache(siteUrl, use) {
  // A folder in Node or in an extension is on this disk already, and no cache takes such an address.
  if (!siteUrl.startsWith("http")) return undefined;
  try {
    return await use(await caches.open(CACHE_NAME));
  } catch (error) {
    console.warn("tabship: the browser's cache is unavailable, so the model will be downloaded again.", error);
    return undefined;
  }
}

/**
 * Keys hold the site's address, so that sites which share an origin prune only their own parts.
 * @param {string} siteUrl
 * @param {string} sha256
 */
const keyOf = (siteUrl, sha256) => `${siteUrl}?part=${sha256}`;

/**
 * @param {string} siteUrl
 * @param {Part} part
 */
export function readCached(siteUrl, part) {
  return withCache(siteUrl, async (cache) => (await cache.match(keyOf(siteUrl, part.sha256)))?.blob());
}

/**
 * @param {string} siteUrl
 * @param {Part} part
 * @param {Uint8Array<ArrayBuffer>} bytes
 * @returns {Promise<Blob | undefined>} The stored copy, if there was room for it.
 */
export function writeCached(siteUrl, part, bytes) {
  const key = keyOf(siteUrl, part.sha256);
  return withCache(siteUrl, async (cache) => {
    await cache.put(key, new Response(bytes));
    return (await cache.match(key))?.blob();
  });
}

/**
 * @param {string} siteUrl
 * @param {StoredFile[]} files
 */
export async function cachedBytes(siteUrl, files) {
  const keys = new Set((await withCache(siteUrl, (cache) => cache.keys()))?.map((request) => request.url));
  const cached = files.flatMap((file) => file.parts).filter((part) => keys.has(keyOf(siteUrl, part.sha256)));
  return cached.reduce((total, part) => total + part.bytes, 0);
}

/**
 * A short text that lasts as long as the site's parts.
 * @param {string} siteUrl
 * @param {string} name
 */
export function cachedNote(siteUrl, name) {
  const key = `${siteUrl}?note=${encodeURIComponent(name)}`;
  return {
    read: () => withCache(siteUrl, async (cache) => (await cache.match(key))?.text()),
    write: (/** @type {string} */ text) => withCache(siteUrl, (cache) => cache.put(key, new Response(text))),
  };
}

/**
 * Deletes the parts that an earlier version of this site left behind.
 * @param {Site} site
 */
export function pruneCache({ url, index }) {
  const files = [
    ...Object.values(index.runtimes).map((runtime) => runtime.binary),
    ...index.models.flatMap((model) => Object.values(model.files)),
  ];
  const current = new Set(files.flatMap((file) => file.parts).map((part) => keyOf(url, part.sha256)));
  return withCache(url, async (cache) => {
    const stale = (await cache.keys()).filter((key) => key.url.startsWith(keyOf(url, "")) && !current.has(key.url));
    await Promise.all(stale.map((key) => cache.delete(key)));
  });
}
