import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { SPAN_QUERIES, spansOf } from "../../web_template/lib/engines/kernels/spans.js";

test("a span holds every key that its queries may see, whatever the segments and positions", () => {
  const tokens = fc.array(fc.tuple(fc.nat(2), fc.nat(12)), { minLength: 1, maxLength: 40 });
  const property = fc.property(tokens, fc.nat(4), fc.boolean(), fc.boolean(), (given, radius, inRuns, fewAsk) => {
    const sorted = inRuns ? given.toSorted((a, b) => a[0] - b[0]) : given;
    const [segments, positions] = [0, 1].map((part) => Int32Array.from(sorted, (token) => token[part]));
    const askers = fewAsk ? Int32Array.from(segments.keys()).filter((token) => token % 3 === 0) : undefined;
    const spans = spansOf({ segments, positions, askers }, radius);
    for (const [query, token] of [...(askers ?? segments.keys())].entries()) {
      const [first, end] = spans.subarray(2 * Math.floor(query / SPAN_QUERIES));
      assert.ok(first >= 0 && end <= segments.length);
      for (const key of segments.keys()) {
        const isSeen = segments[key] === segments[token] && Math.abs(positions[key] - positions[token]) <= radius;
        assert.ok(!isSeen || (first <= key && key < end));
      }
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("keys beyond the window or the segment are not visited", () => {
  const segments = Int32Array.from({ length: 200 }, (_, token) => Number(token >= 100));
  const spans = spansOf({ segments, positions: segments.map((_, token) => token % 100) }, 8);
  assert.deepEqual([...spans.subarray(24, 26), ...spans.subarray(48, 52)], [40, 60, 88, 100, 100, 112]);
});
