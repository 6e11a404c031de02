/** Fetches one part. A broken connection is taken up where it broke, and only bytes with the site's hash get through. */

import { browserOf } from "../device/browser.js";
import { TabshipError } from "../errors.js";
import { request } from "../node.js";

/** @import { Part } from "../site/index.js" */

const RETRY_DELAYS_MS = Object.freeze([300, 1500]);
const STALL_TIMEOUT_MS = 60_000;
const PARTIAL_CONTENT = 206;

/** The host answered, and not with the part. */
class WrongContent extends Error {}

/** @param {Uint8Array<ArrayBuffer>} bytes */
export async function sha256Of(bytes) {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * A Space redirects its large files to other hosts, which WebKit refuses if the request could have had a cookie:
 * https://bugs.webkit.org/show_bug.cgi?id=276364 A private site needs its cookie, so that comes first.
 * @type {(url: URL, options: RequestInit) => Promise<Response>}
 */
function fetchThroughRedirects(url, options) {
  const response = request(url, options);
  if (browserOf() !== "webkit") return response;
  return response.catch(() => fetch(url, { ...options, credentials: "omit" }));
}

/**
 * @param {string} siteUrl
 * @param {Part} part
 * @param {(bytes: number) => void} onBytes Negative when bytes are taken back.
 * @param {AbortSignal} signal
 */
export async function fetchPart(siteUrl, part, onBytes, signal) {
  const url = new URL(part.url ?? part.path, siteUrl);
  const bytes = new Uint8Array(part.bytes);
  let received = 0;

  async function attempt() {
    const stall = new AbortController();
    let timer = setTimeout(() => stall.abort(), STALL_TIMEOUT_MS);
    try {
      const response = await fetchThroughRedirects(url, {
        // Cache Storage keeps the verified copy, so the HTTP cache need not keep a second, or a stale one.
        cache: "no-store",
        headers: received > 0 ? { range: `bytes=${received}-` } : {},
        signal: AbortSignal.any([signal, stall.signal]),
      });
      if (!response.ok || !response.body) throw new WrongContent(`gave status ${response.status}`);
      if (response.status !== PARTIAL_CONTENT) moveTo(0);
      const reader = response.body.getReader();
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        clearTimeout(timer);
        timer = setTimeout(() => stall.abort(), STALL_TIMEOUT_MS);
        const fitting = chunk.value.subarray(0, part.bytes - received);
        bytes.set(fitting, received);
        moveTo(received + fitting.length);
        if (fitting.length < chunk.value.length) throw mismatch();
      }
    } finally {
      clearTimeout(timer);
      stall.abort();
    }
    if (received < part.bytes || (await sha256Of(bytes)) !== part.sha256) {
      throw mismatch();
    }
  }

  /** @param {number} position */
  function moveTo(position) {
    if (position !== received) onBytes(position - received);
    received = position;
  }

  function mismatch() {
    const start = bytes.subarray(0, Math.min(received, 64));
    const text = new TextDecoder().decode(start).trimStart().toLowerCase();
    if (text.startsWith("version https://git-lfs"))
      return new WrongContent("is a Git LFS pointer, not the file itself");
    if (/^<(!doctype|html)/.test(text)) return new WrongContent("is an HTML page, so the host probably lacks it");
    const short = `is cut short, at ${received} of ${part.bytes} bytes`;
    return new WrongContent(received < part.bytes ? short : "does not match its SHA-256");
  }

  /**
   * @param {unknown} error
   * @param {number} furthest
   */
  function failure(error, furthest) {
    const name = part.url ? `${part.path} from ${url.host}` : part.path;
    if (error instanceof WrongContent) {
      const remedy = "Reload the page; if it stays, the site needs uploading anew.";
      return new TabshipError("download", `${name} ${error.message}. ${remedy}`);
    }
    const extent = furthest > 0 ? ` beyond ${furthest} of its ${part.bytes} bytes` : "";
    return new TabshipError(
      "download",
      `${name} could not be downloaded${extent}. Check the connection and try again.`,
    );
  }

  let failures = 0;
  let furthest = 0;
  for (;;) {
    try {
      await attempt();
      return bytes;
    } catch (error) {
      const wrong = error instanceof WrongContent;
      // However often a poor connection breaks, it is given up only when it stops getting further.
      if (!wrong && received > furthest) [failures, furthest] = [0, received];
      if (failures === RETRY_DELAYS_MS.length || signal.aborted) {
        moveTo(0);
        throw failure(error, furthest);
      }
      await new Promise((resolve) => setTimeout(resolve, RETRY_DELAYS_MS[failures]));
      failures++;
      // The last attempt asks for no range, since some hosts refuse them.
      if (wrong || failures === RETRY_DELAYS_MS.length || received === part.bytes) moveTo(0);
    }
  }
}
