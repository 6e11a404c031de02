/** Holds cached parts to their hashes. Chromium hashes on the calling thread, which would be half of a load's time. */

import { sha256Of } from "./part.js";

// Less is hashed sooner than workers start.
const MIN_DELEGATED_BYTES = 32 * 2 ** 20;

/**
 * @param {Blob} cached
 * @param {string} sha256
 * @returns {Promise<ArrayBuffer | null>} Null if it cannot be read, or is not what the hash says.
 */
export async function readVerified(cached, sha256) {
  const content = await cached.arrayBuffer().catch(() => null);
  return content && (await sha256Of(new Uint8Array(content))) === sha256 ? content : null;
}

/** Takes one part at a time, in a worker that starts with the first. */
export class Verifier {
  /** @type {Worker | undefined} */
  #worker;
  #mayDelegate;

  /** @param {number} totalBytes Of all that is to be verified, by this one and by others. */
  constructor(totalBytes) {
    // A library that came from another origin may start no worker from there.
    const isSameOrigin = new URL(import.meta.url).origin === globalThis.location?.origin;
    this.#mayDelegate = isSameOrigin && totalBytes >= MIN_DELEGATED_BYTES;
  }

  /** @type {typeof readVerified} */
  async read(cached, sha256) {
    if (!this.#mayDelegate) return readVerified(cached, sha256);
    const worker = this.#worker ?? new Worker(new URL("./verifier-worker.js", import.meta.url), { type: "module" });
    this.#worker = worker;
    return new Promise((resolve) => {
      worker.onmessage = ({ data }) => resolve(data);
      worker.onerror = (event) => {
        event.preventDefault();
        this.#mayDelegate = false;
        resolve(readVerified(cached, sha256));
      };
      worker.postMessage({ cached, sha256 });
    });
  }

  /** That also frees whatever its garbage collector has not. */
  close() {
    this.#worker?.terminate();
  }
}
