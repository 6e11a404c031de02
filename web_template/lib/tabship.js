/**
 * Runs a tabship site's model in this page.
 *
 *     const model = await load("https://example.org/my-site/");
 *     const { answers } = await model.decide("I was charged twice.", { upset: { type: "noul", instructions: "…" } });
 */

import { browserOf } from "./device/browser.js";
import { cachedBytes, pruneCache } from "./download/cache.js";
import { fetchFile } from "./download/files.js";
import { TabshipError } from "./errors.js";
import { MODELS } from "./families/models.js";
import { Model as BaseModel } from "./model.js";
import { requireKnown } from "./options.js";
import { unlessAborted } from "./react/abort.js";
import { pathOf, planChoices } from "./site/choices.js";
import { filesOf, openSite } from "./site/index.js";
import { openSlot } from "./worker/pool.js";

export { cosine } from "./cosine.js";
export { float, parseJson, pretty } from "./python-json.js";
export { WebAgent } from "./react/index.js";
export { TabshipError };

/** @import { Amounts, Description, LoadOptions, Progress } from "./types.js" */

/** @typedef {import("./families/models.js").AnyModel} Model It has the methods of every family. */
/** The class of which every loaded model is an instance. */
export const Model = /** @type {new (...args: ConstructorParameters<typeof BaseModel>) => Model} */ (BaseModel);

const OPTIONS = Object.freeze(["model", "engine", "backend", "variant", "compute", "weights", "warmUp", "thorough"]);
const BACKEND_NAMES = Object.freeze({ webgpu: "WebGPU", wasm: "WASM" });
// A GPU that hangs on the probe gives no error, so one that has a fallback is given up after this long.
const GPU_START_TIMEOUT_MS = 90_000;
// In Firefox, a worker that starts threads now and then freezes for good. A slow device gets a second try with no limit.
const THREADS_TIMEOUT_MS = 10_000;
// How the pool words a worker that did not load, and how the browsers word a failed import.
const SCRIPT_LOST = /a script did not load|dynamically imported module|importing a module script failed/i;

/**
 * Says what `load` would do, without downloading the model.
 * @param {string | URL} url The folder that holds the site's index.html. In Node, it is a path or a file URL.
 * @param {LoadOptions} [options]
 * @returns {Promise<Description>}
 */
export async function describe(url, options = {}) {
  const { site, choices, notes, signal } = await plan(url, options);
  const { name, family, source, parameters, variants, paths, files, examples } = site.model;
  const meta = await unlessAborted(fetchFile(site.url, "meta.json", files["meta.json"]), signal);
  const stored = Object.values(filesOf(site, pathOf(site, choices[0])));
  return {
    title: site.index.title,
    host: site.index.host,
    offline: site.offline,
    models: site.index.models.map((model) => model.name),
    name,
    family,
    source,
    parameters,
    variants: variants.map((variant) => variant.precision),
    expandable: paths.some(({ variant, weights }) => variant === choices[0].variant && weights === "expanded"),
    choice: choices[0],
    cachedBytes: await cachedBytes(site.url, stored),
    notes,
    meta: JSON.parse(new TextDecoder().decode(meta.bytes)),
    examplesUrl: new URL(examples, site.url).href,
    verdicts: site.verdicts,
  };
}

/**
 * Downloads a model and starts it in a worker, on the first backend that reproduces the site's stored probe.
 * @param {string | URL} url The folder that holds the site's index.html. In Node, it is a path or a file URL.
 * @param {LoadOptions} [options]
 * @returns {Promise<Model>}
 */
export async function load(url, options = {}) {
  const startedAt = performance.now();
  const { site, choices, notes, signal } = await plan(url, options);
  let downloadedBytes = 0;
  let hasFrozen = false;
  for (let index = 0; index < choices.length; index++) {
    const [choice, isLast] = [choices[index], index === choices.length - 1];
    const path = pathOf(site, choice);
    const slot = openSlot(path);
    /** @type {(stage: Progress["stage"], amounts: Amounts) => void} */
    const report = (stage, amounts) => {
      if (!signal?.aborted) options.onProgress?.({ stage, choice, ...amounts });
    };
    try {
      const download = slot.download({ site, path }, (amounts) => report("download", amounts));
      const { totalBytes, networkBytes, cached } = await unlessAborted(download, signal);
      const complete = { loadedBytes: totalBytes, totalBytes };
      downloadedBytes += networkBytes;
      const limits = { timeoutMs: choice.backend === "webgpu" && !isLast ? GPU_START_TIMEOUT_MS : undefined, signal };
      report("start", complete);
      if (!hasFrozen && choice.backend === "wasm" && (await unlessAborted(freezes(slot), signal))) {
        [hasFrozen, index] = [true, index - 1];
        continue;
      }
      const { adapter, threads, warmUps, meta } = await slot.run("start", [options.thorough ?? false], limits);
      report("probe", complete);
      await slot.run("probe", [], limits);
      await unlessAborted(pruneCache(site), signal);
      const { name, family } = site.model;
      const { bytes: _, ...running } = choice;
      const costs = { downloadedBytes, cached, loadMs: performance.now() - startedAt };
      const info = { name, family, ...running, adapter: adapter?.name ?? null, threads, notes, ...costs };
      const warmsUp = options.warmUp ?? adapter?.software === false;
      return /** @type {Model} */ (new MODELS[family](slot, info, meta, warmsUp ? warmUps : []));
    } catch (error) {
      await unlessAborted(slot.close(), signal);
      // Another backend would not mend a broken download or site.
      if (!(error instanceof TabshipError) || error.code !== "backend") throw error;
      if (SCRIPT_LOST.test(error.message)) {
        const remedy = "Check the connection, and try again. A Content-Security-Policy can also block them.";
        throw new TabshipError("download", `The scripts that run the model could not be fetched. ${remedy}`);
      }
      const expanded = choice.weights === "expanded" ? ", expanded" : "";
      const engine = choice.backend === "webgpu" ? ` with ${choice.engine}` : "";
      const what = `${BACKEND_NAMES[choice.backend]}${engine} (${choice.variant}, ${choice.compute} compute${expanded})`;
      notes.push(`${what} was given up: ${error.message}`);
    }
  }
  throw new TabshipError("backend", notes.join(" "));
}

/**
 * @param {string | URL} url
 * @param {LoadOptions} options
 */
async function plan(url, options) {
  const { signal } = requireKnown(options, OPTIONS, ["onProgress"]);
  signal?.throwIfAborted();
  const site = await unlessAborted(openSite(url, options.model), signal);
  return { site, signal, ...(await unlessAborted(planChoices(site, options), signal)) };
}

/** @param {import("./worker/pool.js").Slot} slot It is closed if it does, so it must have its worker to itself. */
async function freezes(slot) {
  if (browserOf() !== "firefox" || !slot.isAlone) return false;
  try {
    await slot.run("startThreads", [], { timeoutMs: THREADS_TIMEOUT_MS });
    return false;
  } catch {
    await slot.close();
    return true;
  }
}
