/** The migrations from version 1, and how the library picks among a site's paths. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { planChoices } from "../../web_template/lib/site/choices.js";
import { migrateRecord, migrateSite } from "../../web_template/lib/site/migrations.js";

const graph = (file, compute, more) => ({ file, compute, cut: false, widen: false, weights: "packed", ...more });
const expansion = { plan: "plan", largest_tensor_bytes: 40, memory_bytes: { webgpu: 2e9, wasm: 3e8 } };
const expanded = { weights: "expanded", expansion };
const variant = (precision, graphs) => ({ precision, weights: [precision], largest_tensor_bytes: 10, graphs });
const VARIANTS = [
  variant("fp16", [graph("wide", "fp32", { widen: true }), graph("half", "fp16")]),
  variant("int8", [graph("q16", "fp16"), graph("q32", "fp32"), graph("x32", "fp32", expanded)]),
];
const BYTES = { meta: 1, plan: 2, wide: 4, half: 4, q16: 4, q32: 4, x32: 4, int8: 100, fp16: 200 };
const files = Object.fromEntries(Object.entries(BYTES).map(([name, bytes]) => [name, { bytes }]));
const SITE_1 = {
  version: 1,
  runtimes: { webgpu: { binary: { bytes: 2000 } }, wasm: { binary: { bytes: 1000 } } },
  models: [{ assets: ["meta"], variants: VARIANTS, files }],
};

/** On a computer with a GPU that does fp16 arithmetic. */
async function plan(options, { verdicts = [], edit = () => {} } = {}) {
  const limits = { maxStorageBufferBindingSize: 100, maxBufferSize: 100 };
  const requestAdapter = async () => ({ info: {}, features: new Set(["shader-f16"]), limits });
  const value = { userAgent: "", gpu: { requestAdapter } };
  Object.defineProperty(globalThis, "navigator", { value, configurable: true });
  const index = migrateSite(SITE_1);
  edit(index, index.models[0].paths);
  const { choices } = await planChoices({ index, model: index.models[0], verdicts, recordFault: null }, options);
  return choices.map(({ backend, variant, compute, weights }) => `${backend} ${variant} ${compute} ${weights}`);
}

test("a site of version 1 gains every valid path, best first, and loses nothing", () => {
  const index = migrateSite(SITE_1);
  const [{ paths, ...model }] = index.models;
  assert.deepEqual([index.version, index.runtimes, model], [2, SITE_1.runtimes, SITE_1.models[0]]);
  assert.equal(paths.map((path) => path.graph).join(" "), "q32 q16 half wide x32 q32 wide");
  assert.deepEqual(paths[4], {
    ...{ variant: "int8", compute: "fp32", weights: "expanded", engine: "onnxruntime", backend: "wasm" },
    ...{ graph: "x32", runtime: "wasm", files: ["meta", "x32", "plan", "int8"] },
    ...{ download_bytes: 1107, held_bytes: 3e8, largest_tensor_bytes: 10 },
    ...{ needs_proof: false, needs_spare_memory: true, max_tokens: null },
  });
  assert.deepEqual([paths[3].largest_tensor_bytes, paths[3].held_bytes], [20, 2205]);
  assert.equal(migrateSite(index), index);
});

test("a verdict of version 1 is onnxruntime's, in Chromium unless on the CPU", () => {
  const found = [
    { backend: "cpu", adapter: null },
    { backend: "webgpu", adapter: "google SwiftShader" },
    { backend: "webgpu", adapter: "nvidia hopper" },
  ];
  const record = migrateRecord({ version: 1, verdicts: found });
  assert.deepEqual(record.verdicts, [
    { ...found[0], engine: "onnxruntime", browser: null, software_adapter: false },
    { ...found[1], engine: "onnxruntime", browser: "chromium", software_adapter: true },
    { ...found[2], engine: "onnxruntime", browser: "chromium", software_adapter: false },
  ]);
  assert.equal(migrateRecord(record), record);
});

test("the order and the memory limits are the site's", async () => {
  assert.deepEqual(await plan({}), ["webgpu int8 fp32 packed", "wasm int8 fp32 expanded", "wasm int8 fp32 packed"]);
  const reversed = await plan({}, { edit: (_, paths) => paths.reverse() });
  assert.deepEqual(reversed, ["wasm fp16 fp32 packed", "webgpu fp16 fp32 packed"]);
  const edit = (index) => Object.assign(index.memory, { unstated_bytes: 1e8 });
  assert.deepEqual(await plan({ backend: "wasm" }, { edit }), ["wasm int8 fp32 packed"]);
});

test("a pass proves fp16 arithmetic only for its own engine", async () => {
  const proof = { backend: "webgpu", variant: "fp16", compute: "fp16", weights: "packed", status: "passed" };
  const first = async (engine) => (await plan({ variant: "fp16" }, { verdicts: [{ ...proof, engine }] }))[0];
  assert.equal(await first("onnxruntime"), "webgpu fp16 fp16 packed");
  assert.equal(await first("other"), "webgpu fp16 fp32 packed");
});

test("an engine that the library lacks is passed over, and refused by name", async () => {
  const edit = (_, paths) => paths.unshift({ ...paths.at(-1), engine: "other" });
  assert.deepEqual(await plan({}, { edit }), await plan({ engine: "onnxruntime" }));
  await assert.rejects(plan({ engine: "other" }, { edit }), { code: "input", message: /"other".*from: onnxruntime\./ });
});
