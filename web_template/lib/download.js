/** Fetches files in parts, several at a time, and lets nothing through whose hash is not the site's. */

import { readCached, writeCached } from "./cache.js";
import { TabshipError } from "./errors.js";

/** @import { Part, StoredFile } from "./site.js" */

/** @typedef {(bytes: number, fromNetwork: boolean) => void} OnBytes Negative when a broken attempt is taken back. */

const PARALLEL_PARTS = 4;
const RETRY_DELAYS_MS = Object.freeze([300, 1500]);
const STALL_TIMEOUT_MS = 60_000;

/** @param {Uint8Array<ArrayBuffer>} bytes */
async function sha256Of(bytes) {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * @param {Uint8Array} start The first bytes that came in place of the part.
 * @param {number} received
 * @param {Part} part
 */
function explainMismatch(start, received, part) {
  const text = new TextDecoder().decode(start.subarray(0, 64)).trimStart().toLowerCase();
  if (text.startsWith("version https://git-lfs")) return "is a Git LFS pointer, not the file itself";
  if (text.startsWith("<!doctype") || text.startsWith("<html")) return "is an HTML page, so the host probably lacks it";
  if (received < part.bytes) return `is cut short, at ${received} of ${part.bytes} bytes`;
  return "does not match its SHA-256";
}

/**
 * @param {URL} url
 * @param {Part} part
 * @param {OnBytes} onBytes
 * @param {AbortSignal} signal
 */
async function fetchVerified(url, part, onBytes, signal) {
  const bytes = new Uint8Array(part.bytes);
  const stall = new AbortController();
  let timer = setTimeout(() => stall.abort(), STALL_TIMEOUT_MS);
  let received = 0;
  let tooLong = false;
  try {
    // Cache Storage keeps the verified copy, so the HTTP cache need not keep a second, or a stale one.
    const response = await fetch(url, { cache: "no-store", signal: AbortSignal.any([signal, stall.signal]) });
    if (!response.ok || !response.body) throw new Error(`gave status ${response.status}`, { cause: "content" });
    const reader = response.body.getReader();
    for (let chunk = await reader.read(); !chunk.done && !tooLong; chunk = await reader.read()) {
      clearTimeout(timer);
      timer = setTimeout(() => stall.abort(), STALL_TIMEOUT_MS);
      const fitting = chunk.value.subarray(0, part.bytes - received);
      tooLong = fitting.length < chunk.value.length;
      bytes.set(fitting, received);
      received += fitting.length;
      onBytes(fitting.length, true);
    }
    if (!tooLong && received === part.bytes && (await sha256Of(bytes)) === part.sha256) return bytes;
    throw new Error(explainMismatch(bytes, received, part), { cause: "content" });
  } catch (error) {
    onBytes(-received, true);
    const { message, cause } = /** @type {Error} */ (error);
    const problem = cause === "content" ? message : "could not be downloaded";
    throw new TabshipError(
      "download",
      `${part.path} ${problem}. Try again; if it stays, the site needs uploading anew.`,
    );
  } finally {
    clearTimeout(timer);
    stall.abort();
  }
}

/**
 * @param {string} siteUrl
 * @param {Part} part
 * @param {OnBytes} onBytes
 * @param {AbortSignal} signal
 */
async function obtainPart(siteUrl, part, onBytes, signal) {
  const cached = await readCached(siteUrl, part);
  if (cached && (await sha256Of(new Uint8Array(cached))) === part.sha256) {
    onBytes(part.bytes, false);
    return new Uint8Array(cached);
  }
  for (let attempt = 0; ; attempt++) {
    try {
      const bytes = await fetchVerified(new URL(part.url ?? part.path, siteUrl), part, onBytes, signal);
      await writeCached(siteUrl, part, bytes);
      return bytes;
    } catch (error) {
      if (attempt === RETRY_DELAYS_MS.length || signal.aborted) throw error;
      await new Promise((resolve) => setTimeout(resolve, RETRY_DELAYS_MS[attempt]));
    }
  }
}

/**
 * Hands each verified part to `onPart`, in no particular order, with its offset in its file.
 * @param {string} siteUrl
 * @param {Record<string, StoredFile>} files
 * @param {(name: string, offset: number, bytes: Uint8Array<ArrayBuffer>) => void} onPart
 * @param {OnBytes} onBytes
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
  const lane = async () => {
    for (let next = waiting.shift(); next && !stop.signal.aborted; next = waiting.shift()) {
      onPart(next.name, next.offset, await obtainPart(siteUrl, next.part, onBytes, stop.signal));
    }
  };
  await Promise.all(Array.from({ length: PARALLEL_PARTS }, lane)).finally(() => stop.abort());
}

/**
 * @param {string} siteUrl
 * @param {string} name
 * @param {StoredFile} file
 */
export async function fetchFile(siteUrl, name, file) {
  const whole = new Uint8Array(file.bytes);
  await fetchParts(
    siteUrl,
    { [name]: file },
    (_name, offset, bytes) => whole.set(bytes, offset),
    () => {},
  );
  return whole;
}
