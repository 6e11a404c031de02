/**
 * Runs a tabship site's model in this page.
 *
 *     const model = await load("https://example.org/my-site/");
 *     const { answers } = await model.decide("I was charged twice.", { upset: { type: "noul", instructions: "…" } });
 */

import { cachedBytes, pruneCache } from "./download/cache.js";
import { fetchFile } from "./download/files.js";
import { TabshipError } from "./errors.js";
import { Model } from "./model.js";
import { pathOf, planChoices } from "./site/choices.js";
import { filesOf, openSite } from "./site/index.js";
import { Engine } from "./worker/pool.js";

export { cosine } from "./cosine.js";
export { float, parseJson, pretty } from "./python-json.js";
export { WebAgent } from "./react/index.js";
export { Model, TabshipError };

/** @import { Amounts, Description, LoadOptions, Progress } from "./types.js" */

const BACKEND_NAMES = Object.freeze({ webgpu: "WebGPU", wasm: "WASM" });
// A GPU that hangs on the probe gives no error, so one that has a fallback is given up after this long.
const GPU_START_TIMEOUT_MS = 90_000;

/**
 * Says what `load` would do, without downloading the model.
 * @param {string | URL} url The folder that holds the site's index.html.
 * @param {LoadOptions} [options]
 * @returns {Promise<Description>}
 */
export async function describe(url, options = {}) {
  const site = await openSite(url, options.model);
  const { choices, notes } = await planChoices(site, options);
  const { name, family, source, parameters, variants, paths, files, examples } = site.model;
  const meta = await fetchFile(site.url, "meta.json", files["meta.json"]);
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
    meta: JSON.parse(new TextDecoder().decode(meta)),
    examplesUrl: new URL(examples, site.url).href,
    verdicts: site.verdicts,
  };
}

/**
 * Downloads a model and starts it in a worker, on the first backend that reproduces the site's stored probe.
 * @param {string | URL} url The folder that holds the site's index.html.
 * @param {LoadOptions} [options]
 * @returns {Promise<Model>}
 */
export async function load(url, options = {}) {
  const startedAt = performance.now();
  const site = await openSite(url, options.model);
  const { choices, notes } = await planChoices(site, options);
  let downloadedBytes = 0;
  for (const [index, choice] of choices.entries()) {
    const isLast = index === choices.length - 1;
    const path = pathOf(site, choice);
    const slot = Engine.open(choice.backend, path.held_bytes);
    /** @type {(stage: Progress["stage"], amounts: Amounts) => void} */
    const report = (stage, amounts) => options.onProgress?.({ stage, choice, ...amounts });
    try {
      const download = await slot.download({ site, path }, (amounts) => report("download", amounts));
      const { totalBytes, networkBytes, cached } = download;
      const complete = { loadedBytes: totalBytes, totalBytes };
      downloadedBytes += networkBytes;
      const timeoutMs = choice.backend === "webgpu" && !isLast ? GPU_START_TIMEOUT_MS : undefined;
      report("start", complete);
      const { adapter, threads, meta } = await slot.run("start", [options.logPlacement ?? false], timeoutMs);
      report("probe", complete);
      await slot.run("probe", [], timeoutMs);
      await pruneCache(site);
      const { name, family } = site.model;
      const { engine, backend, variant, compute, weights, cut } = choice;
      const loadMs = performance.now() - startedAt;
      const running = { name, family, engine, backend, variant, compute, weights, cut, adapter, threads };
      return new Model(slot, { ...running, notes, downloadedBytes, cached, loadMs }, meta, options.warmUp);
    } catch (error) {
      await slot.close();
      // Another backend would not mend a broken download or site.
      if (!(error instanceof TabshipError) || error.code !== "backend") throw error;
      const expanded = choice.weights === "expanded" ? ", expanded" : "";
      const what = `${BACKEND_NAMES[choice.backend]} (${choice.variant}, ${choice.compute} compute${expanded})`;
      notes.push(`${what} was given up: ${error.message}`);
    }
  }
  throw new TabshipError("backend", notes.join(" "));
}
