/** Reads and hashes cached parts for a `Verifier`. */

import { readVerified } from "./verifier.js";

addEventListener("message", async ({ data: { cached, sha256 } }) => {
  const content = await readVerified(cached, sha256).catch(() => null);
  postMessage(content, { transfer: content ? [content] : [] });
});
