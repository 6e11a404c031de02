/** Which size of a chat model a device gets. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { contextFor, fits, pickSize } from "../../web_template/apps/chat/sizes.js";

const MB = 1e6;
const size = (model, variant, megabytes) => ({
  model,
  variant,
  failed: false,
  loadedBytes: megabytes * MB,
  bytesPerToken: 50_000,
  maxTokens: 4096,
});
const SIZES = [
  size("large", "int4", 500),
  size("large", "int8", 900),
  size("small", "int4", 100),
  size("small", "int8", 150),
  size("small", "int8", 400),
];
const picked = (allowed, fatal = Infinity, sizes = SIZES) => pickSize(sizes, allowed * MB, fatal * MB).loadedBytes / MB;

test("the best size that fits is picked, and the smallest if none does", () => {
  assert.deepEqual(
    [3000, 1000, 700, 450, 380, 10].map((allowed) => picked(allowed)),
    [900, 500, 400, 150, 100, 100],
  );
});

test("the context shrinks to fit", () => {
  const small = SIZES[3];
  assert.deepEqual(
    [600, 500, 420, 200].map((allowed) => contextFor(small, allowed * MB)),
    [4096, 2048, 1024, 1024],
  );
  assert.deepEqual([fits(small, 420 * MB), fits(small, 200 * MB)], [true, false]);
  assert.equal(contextFor({ ...small, maxTokens: 512 }, 0), 512);
});

test("each crash steps down, and the smallest stays", () => {
  assert.deepEqual(
    [900, 500, 400, 150, 100].map((fatal) => picked(3000, fatal)),
    [500, 400, 150, 100, 100],
  );
});

test("a variant that failed its gate is never picked beside a sound one", () => {
  const sizes = [{ ...SIZES[2], failed: true }, SIZES[3]];
  assert.deepEqual([picked(380, Infinity, sizes), picked(3000, 150, sizes)], [150, 150]);
});
