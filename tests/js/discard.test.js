/** Freeing a buffer that a browser API has seen. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { discardShared } from "../../web_template/lib/engines/discard.js";

const IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko)";

for (const [userAgent, posts] of [
  [`${IPHONE} Version/18.1 Mobile/15E148 Safari/604.1`, 0],
  [`${IPHONE} CriOS/131.0.6778.73 Mobile/15E148 Safari/604.1`, 0],
  ["Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36", 1],
]) {
  test(`only Chromium is sent buffers on a closed port: ${userAgent.slice(-50)}`, ({ mock }) => {
    Object.defineProperty(globalThis, "navigator", { value: { userAgent }, configurable: true });
    const post = mock.method(MessagePort.prototype, "postMessage");
    discardShared(new Uint8Array(8));
    assert.equal(post.mock.callCount(), posts);
  });
}
