/** An agent as a URL's fragment, which browsers send to no server: `#agent=` and deflated JSON in base64url. */

import { TabshipError } from "../../lib/errors.js";
import { isObject } from "../shared/fields.js";
import { readAtMost } from "../shared/read-at-most.js";
import { readPersona } from "./persona.js";

/** @import { Persona } from "./persona.js" */

export const LINK_PREFIX = "#agent=";
const VERSION = 1;
// Both are above what the longest valid agent can need.
const MAX_ENCODED_CHARACTERS = 24_000;
const MAX_INFLATED_BYTES = 32_768;

/** @param {string} reason */
const refusal = (reason) => new TabshipError("input", `This link cannot be used. ${reason}`);
const damaged = () => refusal("It is damaged, or was cut short. Ask for it again.");

/**
 * @param {Partial<Persona>} persona
 * @returns {Promise<string>} The fragment, with its `#`.
 */
export async function writeLink(persona) {
  const json = JSON.stringify({ version: VERSION, ...readPersona(persona) });
  const deflated = new Blob([json]).stream().pipeThrough(new CompressionStream("deflate-raw"));
  const base64 = btoa(String.fromCharCode(...new Uint8Array(await new Response(deflated).arrayBuffer())));
  return LINK_PREFIX + base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/**
 * Stops at the cap, since a few kilobytes can inflate to many megabytes.
 * @param {string} encoded
 */
async function inflate(encoded) {
  const bytes = Uint8Array.from(atob(encoded.replaceAll("-", "+").replaceAll("_", "/")), (byte) => byte.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate-raw"));
  const inflated = await readAtMost(stream, MAX_INFLATED_BYTES);
  if (!inflated) throw refusal(`It inflates to more than ${MAX_INFLATED_BYTES / 1024} KiB.`);
  return new TextDecoder("utf-8", { fatal: true }).decode(await inflated.arrayBuffer());
}

/**
 * @param {string} fragment With its `#`.
 * @returns {Promise<{persona: Persona, ignored: string[]} | null>} Null if it holds no agent. `ignored` names the
 *   fields that were dropped.
 */
export async function readLink(fragment) {
  if (!fragment.startsWith(LINK_PREFIX)) return null;
  const encoded = fragment.slice(LINK_PREFIX.length);
  if (encoded.length > MAX_ENCODED_CHARACTERS) {
    throw refusal(`It is over ${MAX_ENCODED_CHARACTERS.toLocaleString("en")} characters long.`);
  }
  if (!/^[\w-]+$/.test(encoded)) throw damaged();
  const document = await inflate(encoded)
    .then(JSON.parse)
    .catch((error) => Promise.reject(error instanceof TabshipError ? error : damaged()));
  const { version, ...fields } = isObject(document) ? document : { version: null };
  if (!Number.isInteger(version) || version < 1) throw refusal("It was not made by a page like this one.");
  if (version > VERSION) throw refusal(`It is version ${version}, and this page reads up to version ${VERSION}.`);
  // An error quotes the bad value, and quoting a deeply nested one would overflow the stack.
  const flat = Object.entries(fields).map(([key, value]) => [key, value === Object(value) ? {} : value]);
  const persona = readPersona(Object.fromEntries(flat), "This link");
  return { persona, ignored: Object.keys(fields).filter((key) => !Object.hasOwn(persona, key)) };
}
