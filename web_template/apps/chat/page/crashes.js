/** Notices a load that ended the tab. That gives no error, so a mark is left during each load and looked for later. */

import { openStored } from "../../shared/page/local-storage.js";

const KEY = `tabship ${new URL(".", location.href).pathname} loads`;

/** @typedef {{loadingBytes?: number, fatalBytes?: number}} Loads */

export async function openCrashRecord() {
  const stored = openStored(KEY, 1);
  /** @returns {Loads} */
  const read = () => ({ ...stored.read() });
  /** @type {(() => void) | null} */
  let unlock = null;

  // A tab that is still loading holds the lock, and one that died has let go of it.
  const locks = await navigator.locks?.query().catch(() => null);
  const { loadingBytes, fatalBytes } = read();
  if (loadingBytes && !locks?.held?.some(({ name }) => name === KEY)) {
    stored.write({ fatalBytes: Math.min(loadingBytes, fatalBytes ?? Infinity) });
  }

  /** @param {number} [survivedBytes] A load this large has just worked. */
  function end(survivedBytes = 0) {
    if (!unlock) return;
    const { fatalBytes = 0 } = read();
    stored.write(fatalBytes > survivedBytes ? { fatalBytes } : {});
    unlock();
    unlock = null;
  }

  // Leaving or reloading the page is no crash.
  addEventListener("pagehide", () => end());
  return {
    /** The smallest load that has ended the tab, unless one as large has worked since. */
    fatalBytes: () => read().fatalBytes ?? Infinity,
    /** @param {number} bytes */
    begin(bytes) {
      if (unlock) return;
      const held = new Promise((resolve) => {
        unlock = () => resolve(null);
      });
      navigator.locks?.request(KEY, { mode: "shared" }, () => held).catch(() => {});
      stored.write({ ...read(), loadingBytes: bytes });
    },
    end,
  };
}
