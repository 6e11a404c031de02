/** Brings version 1 of `site.json` and of `verdicts.json` to version 2. No other module knows version 1. */

/** @import { Backend } from "../types.js" */
/** @import { Graph, Path, SiteIndex, SiteModel, Variant } from "./index.js" */

const ENGINE = "onnxruntime";
/** @type {Backend[]} */
const BACKENDS = ["webgpu", "wasm"];
const MEMORY = { phone_bytes: 400e6, unstated_bytes: 1e9, bytes_per_stated_gb: 0.3e9, max_bytes: 3.5e9 };
const SOFTWARE_ADAPTER = /swiftshader|llvmpipe|lavapipe|warp/i;

/**
 * @param {any} index
 * @returns {SiteIndex}
 */
export function migrateSite(index) {
  if (index.version !== 1) return index;
  const models = index.models.map((/** @type {SiteModel} */ stored) => {
    const model = { ...stored, variants: stored.variants.map(withWholeGraphs) };
    const paths = BACKENDS.flatMap((backend) => pathsOn(backend, model, index.runtimes[backend].binary.bytes));
    return { ...model, paths };
  });
  return { ...index, version: 2, memory: { ...MEMORY }, models };
}

/** @type {(variant: Variant) => Variant} A graph that is `cut` has a few layers, for that release's gate. */
const withWholeGraphs = (variant) => ({
  ...variant,
  graphs: variant.graphs.filter((graph) => !Reflect.get(graph, "cut")),
});

/** @param {{version: number, verdicts: any[]}} record */
export function migrateRecord(record) {
  if (record.version !== 1) return record;
  const verdicts = record.verdicts.map((verdict) => ({
    ...verdict,
    engine: ENGINE,
    browser: verdict.backend === "cpu" ? null : "chromium",
    software_adapter: SOFTWARE_ADAPTER.test(verdict.adapter ?? ""),
  }));
  return { ...record, version: 2, verdicts };
}

/**
 * Best first: the fewest bytes of weights, then expanded before packed, then the arithmetic that suits them.
 * @param {Backend} backend
 * @param {SiteModel} model
 * @param {number} runtimeBytes
 * @returns {Path[]}
 */
function pathsOn(backend, model, runtimeBytes) {
  /** @param {string[]} names */
  const bytesOf = (names) => names.reduce((total, name) => total + model.files[name].bytes, 0);
  return model.variants
    .flatMap((variant) => variant.graphs.map((graph) => ({ variant, graph })))
    .filter(({ graph }) => (backend === "webgpu" ? graph.weights === "packed" : graph.compute === "fp32"))
    .sort(
      (a, b) =>
        bytesOf(a.variant.weights) - bytesOf(b.variant.weights) ||
        Number(a.graph.weights === "packed") - Number(b.graph.weights === "packed") ||
        Number(hasBestCompute(b.variant, b.graph)) - Number(hasBestCompute(a.variant, a.graph)),
    )
    .map(({ variant, graph: { file, compute, weights, widen, expansion } }) => {
      const files = [...model.assets, file, ...(expansion ? [expansion.plan] : []), ...variant.weights];
      const downloadBytes = bytesOf(files) + runtimeBytes;
      return {
        variant: variant.precision,
        compute,
        weights,
        engine: ENGINE,
        backend,
        graph: file,
        runtime: backend,
        files,
        download_bytes: downloadBytes,
        held_bytes: expansion?.memory_bytes.wasm ?? downloadBytes,
        largest_tensor_bytes: variant.largest_tensor_bytes * (widen ? 2 : 1),
        needs_proof: compute === "fp16",
        needs_spare_memory: weights === "expanded",
        max_tokens: null,
      };
    });
}

/**
 * fp16 arithmetic suits fp16 weights, which another graph widens.
 * @param {Variant} variant
 * @param {Graph} graph
 */
function hasBestCompute({ graphs }, { compute }) {
  const suitsFp16 = graphs.some((other) => other.widen);
  return (compute === "fp16") === suitsFp16;
}
