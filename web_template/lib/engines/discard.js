/** Gives large buffers back at once, since a load can fill the tab before the garbage collector runs. */

/**
 * Frees a buffer now. Only for one that no browser API has seen: Chromium holds on to those regardless, and detaching
 * them merely hides their size from the garbage collector.
 * @param {Uint8Array<ArrayBuffer>} bytes
 */
export function discard(bytes) {
  if (bytes.length > 0) bytes.buffer.transfer?.(0);
}

/** @type {MessagePort | undefined} */
let deadEnd;

/**
 * Frees a buffer that a browser API has seen, by sending it where nobody listens. That costs a copy.
 * @param {Uint8Array} bytes
 */
export function discardShared(bytes) {
  if (!deadEnd) {
    const { port1, port2 } = new MessageChannel();
    port2.close();
    deadEnd = port1;
  }
  deadEnd.postMessage(null, [bytes.buffer]);
}
