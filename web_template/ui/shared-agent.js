/** Keeps a chat agent that came in a link for as long as its visitor moves about the site in this tab. */

const FRAGMENT = /^#agent=/;

/** @param {string} [fragment] The agent in use now. Empty for the site's own. */
export function linkToSharedAgent(fragment) {
  const link = document.querySelector('a.site-page[href$="apps/chat/index.html"], a.site-page[href*="#agent="]');
  if (!(link instanceof HTMLAnchorElement)) return;
  const key = `tabship ${link.pathname} agent`;
  let kept = fragment;
  try {
    if (fragment === undefined) kept = sessionStorage.getItem(key) ?? "";
    else sessionStorage.setItem(key, fragment);
  } catch {
    // Without storage, only this page's own link keeps it.
  }
  const [page] = String(link.getAttribute("href")).split("#");
  link.setAttribute("href", FRAGMENT.test(kept ?? "") ? page + kept : page);
}
