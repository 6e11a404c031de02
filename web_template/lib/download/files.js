/** Gets files in verified parts, several at a time, from the cache or else the network. */

import { readCached, writeCached } from "./cache.js";
import { fetchPart } from "./part.js";
import { Verifier } from "./verifier.js";

/** @import { Part, StoredFile } from "../site/index.js" */

/** @typedef {(bytes: number, fromNetwork: boolean) => void} OnBytes Negative when a broken attempt is taken back. */
/** @typedef {{bytes: Uint8Array<ArrayBuffer>, cached?: Blob}} Obtained `cached` is the cache's copy, if it has one. */

const PARALLEL_PARTS = 4;

/**
 * @param {string} siteUrl
 * @param {Part} part
 * @param {OnBytes} onBytes
 * @param {AbortSignal} signal
 * @param {Verifier} verifier
 * @returns {Promise<Obtained>}
 */
async function obtainPart(siteUrl, part, onBytes, signal, verifier) {
  const cached = await readCached(siteUrl, part);
  const content = cached && (await verifier.read(cached, part.sha256));
  if (content) {
    onBytes(part.bytes, false);
    return { bytes: new Uint8Array(content), cached };
  }
  const bytes = await fetchPart(siteUrl, part, (count) => onBytes(count, true), signal);
  return { bytes, cached: await writeCached(siteUrl, part, bytes) };
}

/**
 * Hands each verified part to `onPart`, in no particular order, with its offset in its file.
 * @param {string} siteUrl
 * @param {Record<string, StoredFile>} files
 * @param {(name: string, offset: number, part: Obtained) => unknown} onPart What it gives is awaited.
 * @param {OnBytes} onBytes
 * @returns {Promise<boolean>} Whether the cache now holds them all.
 */
export async function fetchParts(siteUrl, files, onPart, onBytes) {
  const waiting = Object.entries(files).flatMap(([name, file]) => {
    let end = 0;
    return file.parts.map((part) => {
      end += part.bytes;
      return { name, part, offset: end - part.bytes };
    });
  });
  const stop = new AbortController();
  let allCached = true;
  const totalBytes = Object.values(files).reduce((total, { bytes }) => total + bytes, 0);
  const verifiers = Array.from({ length: PARALLEL_PARTS }, () => new Verifier(totalBytes));
  /** @param {Verifier} verifier */
  const lane = async (verifier) => {
    for (let next = waiting.shift(); next && !stop.signal.aborted; next = waiting.shift()) {
      const obtained = await obtainPart(siteUrl, next.part, onBytes, stop.signal, verifier);
      allCached &&= obtained.cached !== undefined;
      await onPart(next.name, next.offset, obtained);
    }
  };
  const lanes = verifiers.map((verifier) => lane(verifier).finally(() => verifier.close()));
  await Promise.all(lanes).finally(() => stop.abort());
  return allCached;
}

/**
 * @param {string} siteUrl
 * @param {string} name
 * @param {StoredFile} file
 * @param {OnBytes} [onBytes]
 */
export async function fetchFile(siteUrl, name, file, onBytes = () => {}) {
  const bytes = new Uint8Array(file.bytes);
  const cached = await fetchParts(siteUrl, { [name]: file }, (_name, at, part) => bytes.set(part.bytes, at), onBytes);
  return { bytes, cached };
}
