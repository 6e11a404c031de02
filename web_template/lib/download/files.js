/** Gets files in verified parts, several at a time, from the cache or else the network. */

import { discardShared } from "../engines/discard.js";
import { unpack, unpackedLength } from "./bit-packing.js";
import { readCached, writeCached } from "./cache.js";
import { fetchPart } from "./part.js";
import { Verifier } from "./verifier.js";

/** @import { Part, StoredFile } from "../site/index.js" */

/** @typedef {(bytes: number, fromNetwork: boolean) => void} OnBytes Negative when a broken attempt is taken back. */
/**
 * @typedef {object} Obtained
 * @property {Part} part
 * @property {Uint8Array<ArrayBuffer>} bytes Unpacked.
 * @property {Blob} [cached] The cache's copy, as it was downloaded.
 */

const PARALLEL_PARTS = 4;

/**
 * @param {string} siteUrl
 * @param {Part} part
 * @param {OnBytes} onBytes
 * @param {AbortSignal} signal
 * @param {Verifier} verifier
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
 * @param {AbortSignal} [unwanted]
 * @returns {Promise<boolean>} Whether the cache now holds them all.
 */
export async function fetchParts(siteUrl, files, onPart, onBytes, unwanted) {
  const waiting = Object.entries(files).flatMap(([name, file]) => {
    let end = 0;
    return file.parts.map((part) => {
      const offset = end;
      end += unpackedLength(part);
      return { name, part, offset };
    });
  });
  const stop = new AbortController();
  const signal = unwanted ? AbortSignal.any([stop.signal, unwanted]) : stop.signal;
  let allCached = true;
  const totalBytes = Object.values(files).reduce((total, { bytes }) => total + bytes, 0);
  const verifiers = Array.from({ length: PARALLEL_PARTS }, () => new Verifier(totalBytes));
  /** @param {Verifier} verifier */
  const lane = async (verifier) => {
    for (let next = waiting.shift(); next; next = waiting.shift()) {
      const { name, offset, part } = next;
      const { bytes: stored, cached } = await obtainPart(siteUrl, part, onBytes, signal, verifier);
      signal.throwIfAborted();
      allCached &&= cached !== undefined;
      const bytes = part.narrow ? unpack(part, stored) : stored;
      if (part.narrow) discardShared(stored);
      await onPart(name, offset, { part, bytes, cached });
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
