/** Starts the worker, in a browser or in Node. */

import { IN_NODE, node } from "../node.js";

/**
 * @typedef {object} Thread
 * @property {(message: unknown) => void} postMessage
 * @property {() => unknown} terminate
 * @property {() => void} [ref] In Node: the process must stay for it.
 * @property {() => void} [unref]
 */

/** @type {(onMessage: (data: any) => void, onError: (message?: string) => void) => Thread} */
export function startThread(onMessage, onError) {
  if (IN_NODE) {
    // A flag such as --input-type would keep it from starting.
    const thread = new node.worker_threads.Worker(new URL(import.meta.url.replace(/thread\.js$/, "main.js")), {
      execArgv: [],
    });
    return thread.on("message", onMessage).on("error", (/** @type {Error} */ error) => onError(error.message));
  }
  const worker = startWorker();
  worker.onmessage = ({ data }) => onMessage(data);
  worker.onerror = ({ message }) => onError(message);
  return worker;
}

function startWorker() {
  if (new URL(import.meta.url).origin === location.origin) {
    return new Worker(new URL("./main.js", import.meta.url), { type: "module" });
  }
  // A worker's own script must be of the page's origin, though what it imports need not be.
  const source = `import ${JSON.stringify(import.meta.resolve("./main.js"))};`;
  return new Worker(URL.createObjectURL(new Blob([source], { type: "text/javascript" })), { type: "module" });
}
