/** Where a script of the site's own plugs a generative engine into the page. */

import { TabshipError } from "../../../lib/errors.js";

/** @import { Engine } from "../types.js" */

export const socket = Object.assign(new EventTarget(), { engine: /** @type {Engine | null} */ (null) });

/** @param {Engine | null} engine It gets the held steps of live runs before the person does. Null unplugs it. */
export function useEngine(engine) {
  if (engine !== null && typeof engine?.generateRaw !== "function") {
    throw new TabshipError("input", "An engine is an object with generateRaw(prompt, onToken).");
  }
  socket.engine = engine;
  socket.dispatchEvent(new Event("change"));
}
