/** Calls the classifier or the embedder family over a fake graph, which asserts the contract of its feeds. */

import assert from "node:assert/strict";
import { FAMILIES } from "../../../web_template/lib/families/index.js";
import { parseJson } from "../../../web_template/lib/python-json.js";
import { Turns } from "../../../web_template/lib/worker/turns.js";
import { range, readFeeds, unpad } from "./fake-graph.js";
import { answerCases, job } from "./job.js";

const { meta } = job;
const MODULUS = 1000003;

function unpack(feeds) {
  const [count, length] = feeds.pooling.dims;
  assert.ok(length <= meta.row_len);
  const row = [Int32Array, 1, length];
  const rows = readFeeds(feeds, {
    input_ids: row,
    position_ids: row,
    segment_ids: row,
    ...(meta.token_types && { token_type_ids: row }),
    ...(meta.rotary && { rotary_positions: [BigInt64Array, 1, length] }),
    pooling: [Float32Array, count, length],
  });
  assert.deepEqual(rows.rotary_positions ?? rows.position_ids, rows.position_ids);
  const [segments] = rows.segment_ids;
  return range(count).map((text) => {
    const own = (values) => values.filter((_, i) => segments[i] === text);
    const tokens = own(rows.input_ids[0]);
    assert.deepEqual(own(rows.position_ids[0]), range(tokens.length));
    assert.ok(rows.pooling[text].every((weight, i) => weight === 0 || segments[i] === text));
    return { tokens, types: own(rows.token_type_ids?.[0] ?? []), weights: own(rows.pooling[text]) };
  });
}

function unbatch(feeds) {
  const [count, length] = feeds.input_ids.dims;
  assert.ok(count * length <= meta.row_len);
  const batch = [BigInt64Array, count, length];
  const rows = readFeeds(feeds, {
    input_ids: batch,
    attention_mask: batch,
    ...(meta.token_types && { token_type_ids: batch }),
    ...(meta.pooling_mask && { pooling_mask: batch }),
  });
  return rows.attention_mask.map((mask, text) => ({
    tokens: unpad(rows.input_ids[text], mask, meta.pad_id),
    types: meta.token_types ? unpad(rows.token_type_ids[text], mask) : [],
    weights: meta.pooling_mask ? unpad(rows.pooling_mask[text], mask) : [],
  }));
}

/** The same function as `fake_row` in support/js_text.py. */
function fakeRow({ tokens, types, weights }) {
  const hash = [...tokens, ...types].reduce((total, value) => (total * 31 + value + 1) % MODULUS, 0);
  const pooled = weights.reduce((total, weight, i) => total + weight * ((i % 5) + 1), 0);
  return range(job.width).map((i) => (((hash * (i + 3) ** 2) % MODULUS) % 2001) / 256 - 4 + pooled / (i + 8));
}

let runs;
let broken;
const family = await FAMILIES[job.family].create({
  meta,
  requireRoom() {},
  pace: new Turns("webgpu"),
  async run(feeds, [output]) {
    assert.equal(output, job.output);
    const texts = (meta.feeds === "packed" ? unpack : unbatch)(feeds);
    runs.push(texts.map(({ tokens, types }) => ({ tokens, types })));
    const data = Float32Array.from(texts.flatMap(fakeRow));
    if (broken) data[data.length - 1] = Number.NaN;
    return { [output]: { data, dims: [texts.length, job.width] } };
  },
  readJson: async (name) => ({ "tokenizer.json": job.tokenizer })[name],
  importTokenizers: () => import("@huggingface/tokenizers"),
});

await answerCases(async (call) => {
  [runs, broken] = [[], call.broken];
  return { returned: structuredClone(await family[call.method](...structuredClone(parseJson(call.args)))), runs };
});
