/** The page's side of service-worker.js. Where there are no service workers, the page only lacks what one adds. */

const TAKEOVER_TIMEOUT_MS = 5000;

/** @param {URL} siteUrl */
const scriptOf = (siteUrl) => new URL("service-worker.js", siteUrl).href;

/**
 * The site's service worker, if it stands between this page and the network.
 * @param {URL} siteUrl
 */
function controllerOf(siteUrl) {
  try {
    const { controller } = navigator.serviceWorker;
    return controller?.scriptURL === scriptOf(siteUrl) ? controller : null;
  } catch {
    return null; // Some private windows and sandboxed frames hide or forbid the property.
  }
}

/**
 * Resolves once the worker has taken over this page, or will not.
 * @param {URL} siteUrl
 */
export async function startServiceWorker(siteUrl) {
  if (controllerOf(siteUrl)) return;
  const takeover = async () => {
    const changed = new Promise((resolve) => navigator.serviceWorker.addEventListener("controllerchange", resolve));
    // One that is active already was bypassed by a forced reload.
    if (!(await navigator.serviceWorker.register(scriptOf(siteUrl))).active) await changed;
  };
  await Promise.race([
    takeover().catch((error) => console.warn("tabship: no service worker, so the page needs the network.", error)),
    new Promise((resolve) => setTimeout(resolve, TAKEOVER_TIMEOUT_MS)),
  ]);
}

/**
 * For a host that cannot send headers: reloads the page under the service worker, and then never resolves.
 * @param {URL} siteUrl
 */
export async function reloadIsolated(siteUrl) {
  const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  // Never reloading a reload rules out a loop. A frame's isolation is for its parent to give.
  if (crossOriginIsolated || arrival?.type === "reload" || window.top !== window) return;
  await startServiceWorker(siteUrl);
  if (!controllerOf(siteUrl)) return;
  location.reload();
  await new Promise(() => {});
}

/**
 * @param {URL} siteUrl
 * @returns {Promise<boolean>} Whether the page will open without a network.
 */
export function updateOfflineCopy(siteUrl) {
  return new Promise((resolve) => {
    const controller = controllerOf(siteUrl);
    if (!controller) return resolve(false);
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }) => resolve(data);
    controller.postMessage("update", [port2]);
  });
}
