/** Gives large buffers back at once, since a load can fill the tab before the garbage collector runs. */

import { browserOf } from "../device/browser.js";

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
 * Frees a buffer that a browser API has seen. Chromium lets go of one that is sent where nobody listens, at the cost of
 * a copy. WebKit would keep that copy for good: https://bugs.webkit.org/show_bug.cgi?id=281662
 * @param {Uint8Array<ArrayBuffer>} bytes
 */
export function discardShared(bytes) {
  if (browserOf() !== "chromium") return discard(bytes);
  if (!deadEnd) {
    const { port1, port2 } = new MessageChannel();
    port2.close();
    deadEnd = port1;
  }
  deadEnd.postMessage(null, [bytes.buffer]);
}
