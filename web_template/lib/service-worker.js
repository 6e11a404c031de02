/**
 * Stands at a site's root. It adds the headers that the host leaves out, and keeps a copy of the page for when the host
 * cannot be reached. Whatever the host answers, an error included, comes first. Weights never pass through here.
 */

const worker = /** @type {any} */ (globalThis);
/** @type {string} */
const ROOT = worker.registration.scope;
const PAGE = "index.html";
const INDEX = "site.json";
const VERDICTS = "verdicts.json";
// Other pages may share the folder, and are none of this worker's business.
const OWN_FILE =
  /^(index\.html|(site|verdicts|(models\/\d+\/)?examples)\.json|(lib|playground|ui|apps|vendor)\/.+|runtime\/[^/]+\.mjs)$/;
const COPY_PREFIX = `tabship-page-v1 ${ROOT} `;
const POLICY_TAG = /<meta http-equiv="Content-Security-Policy" content="([^"]*)"/;
const ISOLATION_HEADERS = Object.freeze({
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-embedder-policy": "require-corp",
  "cross-origin-resource-policy": "cross-origin",
});

/** @type {string | undefined} */
let pagePolicy;

worker.addEventListener("install", () => worker.skipWaiting());
worker.addEventListener("activate", (/** @type {any} */ event) => event.waitUntil(worker.clients.claim()));

worker.addEventListener("fetch", (/** @type {any} */ event) => {
  const { method, url } = event.request;
  const name = url
    .slice(ROOT.length)
    .split(/[?#]/)[0]
    .replace(/(^|\/)$/, `$1${PAGE}`);
  if (method === "GET" && url.startsWith(ROOT) && OWN_FILE.test(name)) event.respondWith(answer(event.request, name));
});

// The only message asks for the copy to be brought up to date. The reply says whether it is.
worker.addEventListener("message", (/** @type {any} */ event) => {
  const updated = navigator.locks.request(COPY_PREFIX, updateCopy).catch((error) => {
    console.warn("tabship: the page could not be kept for offline use.", error);
    return false;
  });
  event.waitUntil(updated.then((kept) => event.ports[0].postMessage(kept)));
});

/**
 * @param {Request} request
 * @param {string} name
 */
async function answer(request, name) {
  if (name === PAGE) pagePolicy = undefined;
  const response = await fromHostOrCopy(request, name);
  // A redirect, or a failure, which cannot be amended.
  if (response.status === 0) return response;
  const wanted = new Headers(ISOLATION_HEADERS);
  if (request.destination === "worker") {
    // A worker takes its policy from its own script's header, and not from the page.
    pagePolicy ??= POLICY_TAG.exec(await (await fromHostOrCopy(ROOT + PAGE, PAGE)).text())?.[1];
    if (pagePolicy) wanted.set("content-security-policy", pagePolicy);
  }
  const headers = new Headers(response.headers);
  for (const [header, value] of wanted) if (!headers.has(header)) headers.set(header, value);
  // Otherwise the browser's memory cache could answer the next request, with a file that has since been replaced.
  headers.set("cache-control", "no-cache");
  return new Response(response.body, { status: response.status, statusText: response.statusText, headers });
}

/**
 * @param {Request | string} request
 * @param {string} name
 */
async function fromHostOrCopy(request, name) {
  try {
    return await fetch(request, { cache: "no-cache" });
  } catch {
    const [cacheName] = await copyNames();
    const whole = cacheName && (await isWhole(cacheName));
    return (whole && (await caches.match(ROOT + name, { cacheName }))) || Response.error();
  }
}

async function copyNames() {
  return (await caches.keys()).filter((name) => name.startsWith(COPY_PREFIX));
}

/**
 * The index is stored last.
 * @param {string} cacheName
 */
async function isWhole(cacheName) {
  return (await caches.match(ROOT + INDEX, { cacheName })) !== undefined;
}

/** @param {string} name */
async function download(name) {
  const response = await fetch(ROOT + name, { cache: "no-cache" });
  if (!response.ok) throw new Error(`${name} gave status ${response.status}.`);
  return response.blob();
}

/** @param {Blob} content */
async function hashOf(content) {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await content.arrayBuffer()));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * A runtime's scripts, unless the library has its binary. They are of no use without it.
 * @param {import("./site/index.js").SiteRuntime} runtime
 */
async function unusedScripts({ script, loader, binary }) {
  return (await caches.match(`${ROOT}?part=${binary.parts[0].sha256}`)) ? [] : [script, loader];
}

/** A copy holds one version of the site, whole, so that scripts of two versions never meet. */
async function updateCopy() {
  const index = await download(INDEX).catch(() => null);
  if (!index) return (await Promise.all((await copyNames()).map(isWhole))).includes(true);
  /** @type {import("./site/index.js").SiteIndex} */
  const { code, models, runtimes } = JSON.parse(await index.text());
  // A host may add to a page, so pages are not held to their hashes.
  const pages = code.filter((name) => name.endsWith(".html"));
  const documentNames = [VERDICTS, ...pages, ...models.map((model) => model.examples)];
  const documents = await Promise.all(documentNames.map(download));
  const cacheName = COPY_PREFIX + (await hashOf(new Blob([index, ...documents])));
  const wasWhole = await isWhole(cacheName);
  if (!wasWhole) await Promise.all((await copyNames()).map((name) => caches.delete(name)));
  const cache = await caches.open(cacheName);
  /** @type {(name: string, content: Blob) => Promise<void>} */
  const store = (name, content) =>
    cache.put(ROOT + name, new Response(content, { headers: { "x-offline-copy": "1" } }));
  const judged = JSON.parse(await documents[0].text()).files;
  const kept = (await cache.keys()).map(({ url }) => url.slice(ROOT.length));
  const left = [...pages, ...kept, ...(await Promise.all(Object.values(runtimes).map(unusedScripts))).flat()];
  // One at a time, to leave the connections to the page.
  for (const name of code.filter((name) => !left.includes(name) && OWN_FILE.test(name))) {
    const content = await download(name);
    if ((await hashOf(content)) !== judged[name]) throw new Error(`${name} is not the file that ${VERDICTS} lists.`);
    await store(name, content);
  }
  if (wasWhole) return true;
  for (const [position, name] of documentNames.entries()) await store(name, documents[position]);
  await store(INDEX, index);
  return true;
}
