/** What Node has in place of a browser's workers, addresses and `navigator`. */

const process = /** @type {any} */ (globalThis).process;
export const IN_NODE = Boolean(process?.versions?.node) && !("location" in globalThis);

/** @type {Record<"fs" | "os" | "url" | "worker_threads", any>} Filled by `loadNode`. */
export const node = { fs: null, os: null, url: null, worker_threads: null };

export async function loadNode() {
  for (const name of Object.keys(node)) {
    // Named in pieces, so that a bundler for the web leaves them alone.
    const specifier = ["node", name].join(":");
    Object.assign(node, { [name]: await import(/* @vite-ignore */ /* webpackIgnore: true */ specifier) });
  }
}

/** @returns {{userAgent: string, hardwareConcurrency: number, deviceMemory?: number}} */
export function thisDevice() {
  if (!node.os) return navigator;
  const bytes = Math.min(node.os.totalmem(), process.constrainedMemory?.() || Number.POSITIVE_INFINITY);
  return { userAgent: "Node", hardwareConcurrency: node.os.availableParallelism(), deviceMemory: bytes / 2 ** 30 };
}

/**
 * `fetch`, which in Node also reads a file.
 * @type {(url: URL, options?: RequestInit) => Promise<Response>}
 */
export async function request(url, options) {
  if (!IN_NODE || url.protocol !== "file:") return fetch(url, options);
  return node.fs.promises.readFile(url).then(
    (/** @type {Uint8Array<ArrayBuffer>} */ content) => new Response(content),
    () => new Response(null, { status: 404 }),
  );
}
