/** Decides, before any download, which variants and backends to try and in what order. */

import { findAdapter, keepsLosingDevice } from "../device/gpu-adapter.js";
import { memoryAllowance } from "../device/memory-allowance.js";
import { TabshipError } from "../errors.js";
import { Engine } from "../worker/pool.js";
import { filesOf, graphOf } from "./index.js";

/** @import { Adapter } from "../device/gpu-adapter.js" */
/** @import { Graph, Site, Variant } from "./index.js" */
/** @import { Backend, Choice, LoadOptions } from "../types.js" */

/** @type {readonly Backend[]} */
const BACKENDS = Object.freeze(["webgpu", "wasm"]);

/**
 * Why this graph should not run on WebGPU here, or null if it can.
 * @param {Adapter | null} adapter
 * @param {Variant} variant
 * @param {Graph} graph
 * @param {boolean} insisted
 */
function gpuObstacle(adapter, variant, graph, insisted) {
  if (!adapter) return "This browser offers no WebGPU adapter.";
  if (keepsLosingDevice() && !insisted) return "The GPU device was lost more than once.";
  if (adapter.software && !insisted) return `WebGPU here is software (${adapter.name}), which is slower than WASM.`;
  if (graph.compute === "fp16" && !adapter.fp16) return "This GPU does not offer fp16 arithmetic (shader-f16).";
  const largestBytes = graph.expansion?.largest_tensor_bytes ?? variant.largest_tensor_bytes * (graph.widen ? 2 : 1);
  if (largestBytes > adapter.maxTensorBytes) {
    return `A tensor of the ${variant.precision} variant is larger than this GPU's buffers.`;
  }
  return null;
}

/**
 * Best first: WebGPU before WASM, then the smallest download, then expanded weights, then the arithmetic that suits them.
 * @param {Site} site
 * @param {LoadOptions} options
 * @returns {Promise<{choices: Choice[], notes: string[]}>}
 */
export async function planChoices(site, options) {
  const variants = options.variant ? site.model.variants : soundVariants(site);
  const adapter = options.backend === "wasm" ? null : await findAdapter();
  /** @type {Choice[]} */
  const choices = [];
  /** @type {Set<string>} */
  const notes = new Set();
  for (const { precision } of site.model.variants.filter((variant) => !variants.includes(variant))) {
    notes.add(`The ${precision} variant was passed over because it failed the site's gate against PyTorch.`);
  }
  const passedOver = notes.size;
  for (const backend of BACKENDS) {
    for (const variant of variants) {
      for (const graph of variant.graphs) {
        const { compute, weights, cut } = graph;
        const choice = { backend, variant: variant.precision, compute, weights, cut };
        if (!isWanted(choice, options) || (backend === "wasm" && graph.compute === "fp16")) continue;
        if (graph.compute === "fp16" && options.compute !== "fp16" && !hasPassedOnGpu(site, choice)) continue;
        // On WebGPU, expanding gains too little for its memory.
        if (weights === "expanded" && !options.weights && backend === "webgpu") continue;
        const obstacle = backend === "webgpu" && gpuObstacle(adapter, variant, graph, options.backend === "webgpu");
        const bytes = Object.values(filesOf(site, choice)).reduce((total, file) => total + file.bytes, 0);
        if (obstacle) notes.add(obstacle);
        else choices.push({ ...choice, bytes });
      }
    }
  }
  if (choices.length === 0) {
    if (notes.size > passedOver) throw new TabshipError("backend", [...notes].join(" "));
    const names = variants.map(({ precision }) => precision).join(", ");
    const { backend, variant, compute, weights, cut } = options;
    const asked = JSON.stringify({ backend, variant, compute, weights, cut });
    const offer = `The variants are ${names}; the backends are webgpu and wasm, which computes in fp32.`;
    const forms = weights ? ' Weights are "packed", or for most quantized variants "expanded".' : "";
    throw new TabshipError("input", `The site has nothing for ${asked}. ${offer}${forms}`);
  }

  /** @param {Choice} choice */
  const rank = (choice) => [
    Number(hasPathFailed(site, choice)),
    BACKENDS.indexOf(choice.backend),
    weightBytes(site, choice),
    Number(choice.weights === "packed"),
    Number(choice.compute !== bestCompute(site, choice)),
  ];
  choices.sort((a, b) => rank(a).reduce((order, value, index) => order || value - rank(b)[index], 0));
  const spareBytes = memoryAllowance(navigator) - Engine.heldBytes();
  const fitting = choices.filter(
    (choice) => options.weights || choice.weights === "packed" || memoryBytes(site, choice) <= spareBytes,
  );
  if (fitting[0] !== choices[0]) {
    const needed = `${(memoryBytes(site, choices[0]) / 1e9).toFixed(1)} GB`;
    notes.add(
      `The weights stay packed, which is slower. Expanded they need ${needed}, which this device may not spare.`,
    );
  }
  if (hasFailed(site, fitting[0].variant)) notes.add("This variant failed the site's gate against PyTorch.");
  if (site.recordFault) notes.add("The site's record cannot be read, so this variant may have failed its gate.");
  // One variant for each backend, so that a faulty GPU does not cost the visitor every download that the site has.
  const kept = fitting.filter(
    ({ backend, variant }) => variant === fitting.find((first) => first.backend === backend)?.variant,
  );
  return { choices: kept, notes: [...notes] };
}

/**
 * Those that may run without being asked for by name.
 * @param {Site} site
 */
function soundVariants(site) {
  const { variants } = site.model;
  const sound = variants.filter(({ precision }) => !hasFailed(site, precision));
  if (sound.length > 0 && !site.recordFault) return sound;
  const cause = site.recordFault
    ? `The site's record of its gates cannot be read, so nothing shows that it passed them. ${site.recordFault}`
    : "Every variant of this model failed the site's gate against PyTorch.";
  const { precision } = variants[0];
  const remedy = `To run one all the same, ask for it by name: ?variant=${precision}, or {variant: "${precision}"}.`;
  throw new TabshipError("site", `${cause} ${remedy}`);
}

/**
 * @param {Omit<Choice, "bytes">} choice
 * @param {LoadOptions} options
 */
function isWanted(choice, options) {
  const keys = /** @type {const} */ (["backend", "variant", "compute", "weights"]);
  return choice.cut === (options.cut ?? false) && keys.every((key) => choice[key] === (options[key] ?? choice[key]));
}

/**
 * About what a loaded model holds. Packed weights take little more than their download.
 * @param {Site} site
 * @param {Choice} choice
 */
export function memoryBytes(site, choice) {
  return graphOf(site, choice).graph.expansion?.memory_bytes[choice.backend] ?? choice.bytes;
}

/**
 * A GPU sums fp16 products in fp16, which no emulation shows. So fp16 arithmetic is used only if proved on a real one.
 * @param {Site} site
 * @param {Omit<Choice, "bytes">} choice
 */
function hasPassedOnGpu(site, { variant, compute, weights }) {
  const proof = { variant, compute, weights, backend: "webgpu", status: "passed", cut: false };
  return site.verdicts.some((verdict) =>
    Object.entries(proof).every(([key, value]) => Reflect.get(verdict, key) === value),
  );
}

/**
 * fp16 arithmetic halves the GPU memory of fp16 or expanded weights. Over packed int8 it saves none, and measured slower.
 * @param {Site} site
 * @param {Choice} choice
 */
function bestCompute(site, choice) {
  if (choice.weights === "expanded") return "fp16";
  return graphOf(site, { ...choice, compute: "fp32" }).graph.widen ? "fp16" : "fp32";
}

/**
 * On any backend: a gate that found a fault on one says nothing for the variant on another.
 * @param {Site} site
 * @param {string} variant
 */
export function hasFailed(site, variant) {
  return site.verdicts.some((verdict) => verdict.status === "failed" && verdict.variant === variant);
}

/**
 * @param {Site} site
 * @param {Choice} choice
 */
function hasPathFailed(site, { variant, compute, weights, backend }) {
  return site.verdicts.some(
    (verdict) =>
      verdict.status === "failed" &&
      verdict.variant === variant &&
      verdict.compute === compute &&
      (verdict.backend === "cpu" || (verdict.backend === backend && verdict.weights === weights)),
  );
}

/**
 * @param {Site} site
 * @param {Choice} choice
 */
function weightBytes({ model }, choice) {
  const names = model.variants.find(({ precision }) => precision === choice.variant)?.weights ?? [];
  return names.reduce((total, name) => total + model.files[name].bytes, 0);
}
