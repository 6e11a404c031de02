/** Hands text to a person as a file. */

import { element } from "./dom.js";

const MEDIA_TYPES = Object.freeze({ json: "application/json", jsonld: "application/ld+json", ttl: "text/turtle" });
const DOWNLOAD_LIFE_MS = 60_000;

/**
 * @param {string} name
 * @param {string} text
 */
export function download(name, text) {
  const type = Reflect.get(MEDIA_TYPES, name.split(".").at(-1) ?? "") ?? "text/plain";
  const href = URL.createObjectURL(new Blob([text], { type }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_LIFE_MS);
}
