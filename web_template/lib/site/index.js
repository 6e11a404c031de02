/** Reads a site's `site.json`. */

import { browserFault } from "../device/browser.js";
import { EDITION } from "../edition.js";
import { TabshipError } from "../errors.js";
import { IN_NODE, loadNode, node, request } from "../node.js";
import { migrateRecord, migrateSite } from "./migrations.js";

/** @import { Choice, Compute, Description, Verdict, Weights } from "../types.js" */

/** @typedef {[offset: number, length: number, bits: number, lowest: number]} NarrowRun */
/** @typedef {{path: string, url?: string | null, bytes: number, sha256: string, narrow?: NarrowRun[] | null}} Part */
/** @typedef {{bytes: number, sha256: string, parts: Part[]}} StoredFile */
/** @typedef {{script: string, loader: string, binary: StoredFile}} SiteRuntime */
/** @typedef {{plan: string, memory_bytes: {wasm: number}}} Expansion */
/**
 * @typedef {object} Graph
 * @property {string} file
 * @property {Compute} compute
 * @property {boolean} widen
 * @property {Weights} weights
 * @property {Expansion | null} [expansion]
 * @property {{plan: string, constants: string} | null} [kernels]
 * @property {string[]} cache The outputs that a later run takes back in.
 * @property {number[]} probe_logits
 */

/** @typedef {{precision: string, weights: string[], graphs: Graph[], largest_tensor_bytes: number}} Variant */

/** @typedef {Omit<Choice, "bytes"> & PathFacts} Path One valid way to run a model. */

/**
 * @typedef {object} PathFacts
 * @property {string} graph Its file's name.
 * @property {string | null} runtime A key of the site's `runtimes`, or null for an engine that needs none.
 * @property {string[]} files
 * @property {number} download_bytes The files and the runtime's binary.
 * @property {number} held_bytes About what the loaded model holds.
 * @property {number} largest_tensor_bytes As the device must hold it.
 * @property {boolean} needs_proof It is taken only if a verdict passed on it, or if what sets it apart is asked for.
 * @property {boolean} needs_spare_memory Unless `weights` is asked for, it is taken only if `held_bytes` fits.
 * @property {number | null} [max_tokens] The longest sequence that it can hold.
 */

/**
 * @typedef {object} SiteModel
 * @property {string} name
 * @property {string} family
 * @property {"web" | "portable"} target
 * @property {Description["source"]} source
 * @property {number} parameters
 * @property {string[]} assets
 * @property {Variant[]} variants
 * @property {Path[]} paths Best first.
 * @property {Record<string, StoredFile>} files
 * @property {{state_json: string, questions_json: string}} probe
 * @property {string} examples
 * @property {string} answers
 */

/**
 * @typedef {object} SiteIndex
 * @property {string} title
 * @property {string} host
 * @property {SiteModel[]} models
 * @property {Record<string, SiteRuntime>} runtimes
 * @property {import("../device/memory-allowance.js").MemoryLimits} memory
 * @property {string} tokenizers
 * @property {string[]} code
 * @property {string} [edition]
 */

/**
 * @typedef {object} Site
 * @property {string} url
 * @property {SiteIndex} index
 * @property {SiteModel} model
 * @property {Verdict[]} verdicts
 * @property {string | null} recordFault Why the verdicts could not be read. Any variant may then have failed.
 * @property {boolean} offline
 */

/** @type {Readonly<Record<string, number>>} Any other format is at version 1. */
const NEWEST_VERSIONS = Object.freeze({ "tabship-site": 2, "tabship-report": 2 });
const DOCUMENT_TIMEOUT_MS = 60_000;
const STATUSES = Object.freeze(["passed", "failed", "not run"]);
const STALE = /** @type {const} */ ({ status: "not run", reason: "the gate ran on other model files", metrics: null });

/**
 * @param {URL} url
 * @param {string} format
 */
export async function fetchDocument(url, format) {
  const response = await request(url, { cache: "no-cache", signal: AbortSignal.timeout(DOCUMENT_TIMEOUT_MS) }).catch(
    () => {
      throw new TabshipError("download", `${url} could not be reached. Check the address, the connection and CORS.`);
    },
  );
  if (!response.ok && url.protocol === "file:")
    throw new TabshipError("site", `${url} cannot be read. Check the path.`);
  if (!response.ok) throw new TabshipError("site", `${url} gave status ${response.status}. Check the site's address.`);
  const document = await response.json().catch(() => null);
  if (document?.format !== format) throw new TabshipError("site", `${url} is not a ${format} file. Check the address.`);
  if (document.version > (NEWEST_VERSIONS[format] ?? 1)) {
    throw new TabshipError("site", `${url} is newer than this library. Use the lib/ folder of that site.`);
  }
  // The service worker marks what it kept.
  return { ...document, offline: response.headers.has("x-offline-copy") };
}

/**
 * @param {string | URL} address
 * @param {string} [modelName]
 * @returns {Promise<Site>}
 */
export async function openSite(address, modelName) {
  const given = IN_NODE ? await folderInNode(address) : addressInPage(address);
  const url = new URL(given.pathname.replace(/\/(index\.html|site\.json)?$|$/, "/"), given).href;
  const [stored, record] = await Promise.all([
    fetchDocument(new URL("site.json", url), "tabship-site"),
    fetchRecord(url),
  ]);
  const index = migrateSite(stored);
  await requireSameEdition(url, index);
  const model = index.models.find(({ name }) => name === (modelName ?? name));
  if (!model) {
    const names = index.models.map(({ name }) => name).join(", ");
    throw new TabshipError("input", `The site has no model named "${modelName}". It has: ${names}.`);
  }
  const own = record.verdicts.filter((verdict) => verdict.model === model.name);
  const isJudged = Object.entries(model.files).every(
    ([name, { sha256 }]) => record.files[`${model.name}:${name}`] === sha256,
  );
  const verdicts = own.map((verdict) => (isJudged || verdict.status !== "passed" ? verdict : { ...verdict, ...STALE }));
  // A record lists every graph, run or not, so one that lists only other models knows this one by another name.
  const isRenamed = own.length === 0 && record.verdicts.length > 0;
  const recordFault = record.fault ?? (isRenamed ? `It has no model named "${model.name}".` : null);
  return { url, index, model, verdicts, recordFault, offline: stored.offline };
}

/** @param {string | URL} address */
function addressInPage(address) {
  const fault = browserFault();
  if (fault) throw new TabshipError("backend", fault);
  if (!globalThis.isSecureContext) {
    throw new TabshipError("site", "The model needs a secure page to verify its weights. Use https or localhost.");
  }
  return new URL(address, location.href);
}

/**
 * @param {string | URL} address
 * @returns {Promise<URL>}
 */
async function folderInNode(address) {
  await loadNode();
  if (typeof address !== "string" && !(address instanceof URL)) {
    throw new TabshipError("input", "Give the site's folder, as a path or a file URL.");
  }
  if (/^https?:/i.test(String(address))) {
    throw new TabshipError("input", "Node imports no script from the web. Download the site, and give its folder.");
  }
  return /^file:/i.test(String(address)) ? new URL(address) : node.url.pathToFileURL(address);
}

/**
 * @param {string} siteUrl
 * @returns {Promise<{verdicts: Verdict[], files: Record<string, string>, fault: string | null}>}
 */
async function fetchRecord(siteUrl) {
  const url = new URL("verdicts.json", siteUrl);
  try {
    const record = await fetchDocument(url, "tabship-report");
    const { verdicts, files } = record;
    const isWhole = Array.isArray(verdicts) && verdicts.every((verdict) => STATUSES.includes(verdict?.status));
    if (!isWhole || !files) throw new TabshipError("site", `${url} is damaged.`);
    return { verdicts: migrateRecord(record).verdicts, files, fault: null };
  } catch (error) {
    return { verdicts: [], files: {}, fault: /** @type {Error} */ (error).message };
  }
}

/**
 * A page that runs a site's own library belongs to one edition of it, and must not get the model of another.
 * @param {string} siteUrl
 * @param {SiteIndex} index
 */
async function requireSameEdition(siteUrl, { edition, code }) {
  if (import.meta.url !== `${siteUrl}lib/site/index.js` || EDITION === (edition ?? null)) return;
  if (IN_NODE)
    throw new TabshipError("site", "The site has been replaced since its library was imported. Restart Node.");
  // Or the browser's cache could give the reloaded page the old scripts again.
  await Promise.allSettled(
    code.map(async (name) => (await fetch(new URL(name, siteUrl), { cache: "no-cache" })).blob()),
  );
  throw new TabshipError("site", "The site has been updated since this page was opened. Reload the page.");
}

/**
 * @param {Site} site
 * @param {Path} path
 */
export function graphOf(site, path) {
  const variant = /** @type {Variant} */ (site.model.variants.find(({ precision }) => precision === path.variant));
  const graph = variant.graphs.find(({ compute, weights }) => compute === path.compute && weights === path.weights);
  return { variant, graph: /** @type {Graph} */ (graph) };
}

/**
 * Every file that a path needs, by name, with the binary of its runtime if it has one.
 * @param {Site} site
 * @param {Path} path
 * @returns {Record<string, StoredFile>}
 */
export function filesOf({ index, model }, { runtime, files }) {
  return {
    ...(runtime && { [`runtime:${runtime}`]: index.runtimes[runtime].binary }),
    ...Object.fromEntries(files.map((name) => [name, model.files[name]])),
  };
}
