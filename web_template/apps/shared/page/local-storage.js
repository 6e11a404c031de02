/** A value in localStorage, with the version of its format. */

import { TabshipError } from "../../../lib/errors.js";
import { guard, showError } from "./error-bar.js";

/** @import { Stored } from "../types.js" */

const NEWER = "This browser holds data from a newer version of this page. It is left as it is, and nothing is saved.";
const UNSAVED = "Your browser's storage is full or turned off, so this change will be lost when the page closes.";

/** @type {Map<string, unknown>} What could not be stored lasts as long as the page. */
const unsaved = new Map();

/**
 * A failure is shown and not thrown, since the page works on without storage.
 * @param {string} key
 * @param {number} version
 * @returns {Stored}
 */
export function openStored(key, version) {
  /** @returns {{version: number, value: unknown} | null} */
  function kept() {
    try {
      return JSON.parse(localStorage.getItem(key) ?? "null");
    } catch {
      return null;
    }
  }

  function isNewer() {
    const newer = (kept()?.version ?? 0) > version;
    if (newer) showError(new TabshipError("site", NEWER));
    return newer;
  }

  return {
    read() {
      if (unsaved.has(key)) return unsaved.get(key);
      return isNewer() ? null : (kept()?.value ?? null);
    },
    write(value) {
      unsaved.set(key, value);
      if (isNewer()) return;
      try {
        if (value === null) localStorage.removeItem(key);
        else localStorage.setItem(key, JSON.stringify({ version, value }));
        unsaved.delete(key);
      } catch {
        if (value !== null) showError(new TabshipError("site", UNSAVED));
      }
    },
    watch(listener) {
      addEventListener("storage", (event) => [key, null].includes(event.key) && guard(listener)());
    },
  };
}
