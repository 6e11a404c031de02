/** Stands in for both graphs. It recovers each sequence from the feeds alone, and asserts their contract on the way. */

import assert from "node:assert/strict";

const MODULUS = 1000003;
const UNUSED_SLOT = -1e4;

export const range = (length) => Array.from({ length }, (_, i) => i);

/** The same function as `fake_model` in support/js_laya.py. */
function fakeModel({ tokens, positions, option_ids, markers, qtype }) {
  let hash = qtype + 1;
  for (const [i, token] of tokens.entries())
    hash = (hash * 31 + token + positions[i] * 7 + option_ids[i] * 13) % MODULUS;
  const levels = hash % 8 === 0 ? 2 : 2001;
  const draw = (salt) => (((hash * (salt + 3) ** 2) % MODULUS) % levels) / 256 - 4;
  return { logits: markers.map(draw), act_logits: [draw(0), draw(1)] };
}

/** Checks names, types and shapes, and returns each tensor as a list of rows. */
export function readFeeds(feeds, expected) {
  assert.deepEqual(Object.keys(feeds).sort(), Object.keys(expected).sort());
  const entries = Object.entries(expected).map(([name, [type, ...shape]]) => {
    const { data, dims } = feeds[name];
    assert.ok(data instanceof type, name);
    assert.deepEqual(dims, shape, name);
    const [height, width] = dims.length === 2 ? dims : [1, dims[0]];
    assert.equal(data.length, height * width, name);
    return [name, range(height).map((row) => Array.from(data.subarray(row * width, (row + 1) * width), Number))];
  });
  return Object.fromEntries(entries);
}

/** The values under a mask of ones and then zeros, once the rest are seen to be filler. */
export function unpad(values, mask, filler = 0) {
  const length = mask.filter(Boolean).length;
  assert.ok(mask.every((bit, i) => bit === Number(i < length)));
  assert.ok(values.slice(length).every((value) => value === filler));
  return values.slice(0, length);
}

function unpackWeb(feeds, meta) {
  const [count, slots] = feeds.marker_mask.dims;
  const length = feeds.input_ids.dims[1];
  assert.ok(length <= meta.row_len);
  const row = [Int32Array, 1, length];
  const rows = readFeeds(feeds, {
    input_ids: row,
    position_ids: row,
    segment_ids: row,
    qtype: row,
    ...(meta.option_layout === "parallel" && { option_ids: row }),
    rotary_positions: [BigInt64Array, 1, length],
    read_rows: [Int32Array, count + feeds.marker_mask.data.filter(Boolean).length],
    cls_index: [Int32Array, count],
    marker_index: [Int32Array, count, slots],
    marker_mask: [Float32Array, count, slots],
  });
  assert.deepEqual(rows.rotary_positions, rows.position_ids);
  const [segments] = rows.segment_ids;
  const [reads] = rows.read_rows;
  assert.ok(segments.every((id, i) => id < count && id >= (segments[i - 1] ?? 0)));
  return range(count).map((q) => {
    const own = ([values]) => values.filter((_, i) => segments[i] === q);
    const start = segments.indexOf(q);
    assert.equal(reads[rows.cls_index[0][q]], start);
    assert.equal(new Set(own(rows.qtype)).size, 1);
    return {
      tokens: own(rows.input_ids),
      positions: own(rows.position_ids),
      option_ids: own(rows.option_ids ?? [segments.map(() => 0)]),
      markers: unpad(rows.marker_index[q], rows.marker_mask[q]).map((index) => reads[index] - start),
      qtype: own(rows.qtype)[0],
    };
  });
}

function unpackPortable(feeds, meta) {
  const [count, slots] = feeds.marker_mask.dims;
  const length = feeds.input_ids.dims[1];
  assert.ok(count * length <= 4 * meta.row_len);
  const parallel = meta.option_layout === "parallel";
  const batch = [BigInt64Array, count, length];
  const rows = readFeeds(feeds, {
    input_ids: batch,
    attention_mask: batch,
    ...(parallel && { position_ids: batch, option_ids: batch }),
    marker_pos: [BigInt64Array, count, slots],
    marker_mask: [Uint8Array, count, slots],
    qtype: [BigInt64Array, count],
  });
  return range(count).map((q) => {
    const tokens = unpad(rows.input_ids[q], rows.attention_mask[q], meta.special_tokens.pad);
    return {
      tokens,
      positions: parallel ? unpad(rows.position_ids[q], rows.attention_mask[q]) : range(tokens.length),
      option_ids: parallel ? unpad(rows.option_ids[q], rows.attention_mask[q]) : tokens.map(() => 0),
      markers: unpad(rows.marker_pos[q], rows.marker_mask[q]),
      qtype: rows.qtype[0][q],
    };
  });
}

function matrix(rows, width) {
  const values = rows.flatMap((row) => range(width).map((i) => row[i] ?? UNUSED_SLOT));
  return { data: Float32Array.from(values, Number), dims: [rows.length, width] };
}

/** `outputs`, when given, are replayed in place of the fake model's, one for each sequence. */
export function fakeGraph(target, meta, outputs) {
  const runs = [];

  async function run(feeds) {
    await new Promise(setImmediate);
    const sequences = (target === "web" ? unpackWeb : unpackPortable)(feeds, meta);
    const slots = feeds.marker_mask.dims[1];
    assert.equal(slots, Math.max(2, ...sequences.map(({ markers }) => markers.length)));
    runs.push(sequences);
    const results = sequences.map((sequence) => outputs?.shift() ?? fakeModel(sequence));
    const column = (name) => results.map((result) => result[name]);
    return { logits: matrix(column("logits"), slots), act_logits: matrix(column("act_logits"), 2) };
  }

  return { run, runs };
}
