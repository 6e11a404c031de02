/** Keeps the agent in the page's address, and in that of a Space which frames the page. */

// The only parent that is told, since the message holds the whole agent.
const SPACES_ORIGIN = "https://huggingface.co";

export const SITE = new URL("../../../", import.meta.url).href;

/**
 * It has no query, since the sharer's backend and size may not suit another device.
 * @param {string} fragment
 */
export const linkTo = (fragment) => new URL(location.pathname + fragment, location.origin).href;

/** @param {string} fragment Empty for the site's own agent. */
export function showInAddress(fragment) {
  const url = new URL(location.href);
  url.hash = fragment;
  history.replaceState(null, "", url);
  if (parent !== window) parent.postMessage({ hash: fragment || "#" }, SPACES_ORIGIN);
}
