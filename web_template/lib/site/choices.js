/** Picks from a model's paths, before any download, those that suit the options, the verdicts and this device. */

import { findAdapter, keepsLosingDevice } from "../device/gpu-adapter.js";
import { memoryAllowance } from "../device/memory-allowance.js";
import { ENGINES } from "../engines/index.js";
import { TabshipError } from "../errors.js";
import { IN_NODE, thisDevice } from "../node.js";
import { heldBytes } from "../worker/pool.js";

/** @import { Adapter } from "../device/gpu-adapter.js" */
/** @import { Path, Site } from "./index.js" */
/** @import { Choice, LoadOptions, PathName, Verdict } from "../types.js" */

const NAMING = /** @type {const} */ (["engine", "backend", "variant", "compute", "weights"]);

/**
 * Why this path should not run on WebGPU here, or null if it can.
 * @param {Adapter | null} adapter
 * @param {Path} path
 * @param {boolean} insisted
 */
function gpuObstacle(adapter, path, insisted) {
  if (!adapter) return `${IN_NODE ? "Node" : "This browser"} offers no WebGPU adapter.`;
  if (keepsLosingDevice() && !insisted) return "The GPU device was lost more than once.";
  if (adapter.software && !insisted) return `WebGPU here is software (${adapter.name}), which is slower than WASM.`;
  if (path.compute === "fp16" && !adapter.fp16) return "This GPU does not offer fp16 arithmetic (shader-f16).";
  if (path.largest_tensor_bytes > adapter.maxTensorBytes) {
    return `A tensor of the ${path.variant} variant is larger than this GPU's buffers.`;
  }
  return null;
}

/**
 * In the site's order, but that a path which failed its gate comes last.
 * @param {Site} site
 * @param {LoadOptions} options
 * @returns {Promise<{choices: Choice[], notes: string[]}>}
 */
export async function planChoices(site, options) {
  const all = site.model.variants.map(({ precision }) => precision);
  const variants = options.variant ? all : soundVariants(site, all);
  // A newer site may have engines that this library lacks.
  const paths = site.model.paths.filter(({ engine }) => Object.hasOwn(ENGINES, engine));
  const wanted = paths.filter((path) => variants.includes(path.variant) && isWanted(site, path, options));
  if (wanted.length === 0) throw nothingFor(paths, variants, options);

  const adapter = options.backend === "wasm" ? null : await findAdapter();
  const obstacles = wanted.map(
    (path) => path.backend === "webgpu" && gpuObstacle(adapter, path, options.backend === "webgpu"),
  );
  const notes = [
    ...all
      .filter((variant) => !variants.includes(variant))
      .map((variant) => `The ${variant} variant was passed over because it failed the site's gate against PyTorch.`),
    ...new Set(obstacles.filter((obstacle) => typeof obstacle === "string")),
  ];
  const possible = wanted.filter((_, index) => !obstacles[index]);
  if (possible.length === 0) throw new TabshipError("backend", notes.join(" "));
  possible.sort((a, b) => Number(hasPathFailed(site, a)) - Number(hasPathFailed(site, b)));

  const spareBytes = memoryAllowance(site.index.memory, thisDevice()) - heldBytes();
  const fitting = possible.filter(
    (path) => options.weights || !path.needs_spare_memory || path.held_bytes <= spareBytes,
  );
  if (fitting[0] !== possible[0]) {
    const needed = `${(possible[0].held_bytes / 1e9).toFixed(1)} GB`;
    notes.push(
      `The weights stay packed, which is slower. Expanded they need ${needed}, which this device may not spare.`,
    );
  }
  if (hasFailed(site, fitting[0].variant)) notes.push("This variant failed the site's gate against PyTorch.");
  if (site.recordFault) notes.push("The site's record cannot be read, so this variant may have failed its gate.");
  // One variant for each backend, so that a faulty GPU does not cost the visitor every download that the site has.
  const kept = fitting.filter(
    ({ backend, variant }) => variant === fitting.find((first) => first.backend === backend)?.variant,
  );
  return { choices: kept.map(choiceOf), notes };
}

/** @type {(path: Path) => Choice} */
function choiceOf({ engine, backend, variant, compute, weights, download_bytes }) {
  return { engine, backend, variant, compute, weights, bytes: download_bytes };
}

/**
 * @param {Site} site
 * @param {Choice} choice
 */
export function pathOf({ model }, choice) {
  return /** @type {Path} */ (model.paths.find((path) => areOnePath(path, choice)));
}

/** @type {(a: PathName, b: PathName | Verdict) => boolean} */
export const areOnePath = (a, b) => NAMING.every((key) => a[key] === b[key]);

/**
 * Those that may run without being asked for by name.
 * @param {Site} site
 * @param {string[]} variants
 */
function soundVariants(site, variants) {
  const sound = variants.filter((variant) => !hasFailed(site, variant));
  if (sound.length > 0 && !site.recordFault) return sound;
  const cause = site.recordFault
    ? `The site's record of its gates cannot be read, so nothing shows that it passed them. ${site.recordFault}`
    : "Every variant of this model failed the site's gate against PyTorch.";
  const [precision] = variants;
  const remedy = `To run one all the same, ask for it by name: ?variant=${precision}, or {variant: "${precision}"}.`;
  throw new TabshipError("site", `${cause} ${remedy}`);
}

/**
 * @param {Site} site
 * @param {Path} path
 * @param {LoadOptions} options
 */
function isWanted({ verdicts }, path, options) {
  if (NAMING.some((key) => path[key] !== (options[key] ?? path[key]))) return false;
  const naming = path.compute === "fp16" ? "compute" : path.weights === "expanded" ? "weights" : "engine";
  if (!path.needs_proof || options[naming]) return true;
  return verdicts.some((verdict) => verdict.status === "passed" && !verdict.cut && areOnePath(path, verdict));
}

/**
 * @param {Path[]} paths
 * @param {string[]} variants
 * @param {LoadOptions} options
 */
function nothingFor(paths, variants, { engine, backend, variant, compute, weights }) {
  const engines = [...new Set(paths.map((path) => path.engine))];
  if (engine && !engines.includes(engine)) {
    return new TabshipError("input", `There is no engine named "${engine}" here. Choose from: ${engines.join(", ")}.`);
  }
  const asked = JSON.stringify({ engine, backend, variant, compute, weights });
  const offer = `The variants are ${variants.join(", ")}; the backends are webgpu and wasm, which computes in fp32.`;
  const forms = weights ? ' Weights are "packed", or on wasm for most quantized variants "expanded".' : "";
  return new TabshipError("input", `The site has nothing for ${asked}. ${offer}${forms}`);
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
 * A failure on the CPU counts against every path with that variant and arithmetic.
 * @param {Site} site
 * @param {Path} path
 */
function hasPathFailed({ verdicts }, path) {
  return verdicts.some(
    (verdict) =>
      verdict.status === "failed" &&
      (verdict.backend === "cpu"
        ? verdict.variant === path.variant && verdict.compute === path.compute
        : areOnePath(path, verdict)),
  );
}
