/** Fetches a public page, and gives the opening of its main text. */

import sniffEncoding from "html-encoding-sniffer";
import { shorten } from "../apps/shared/shorten.js";
import { publicUrl } from "./addresses.js";
import { mainText } from "./html.js";
import { Refusal } from "./refusal.js";
import { bodyOf, requireSuccess, send } from "./upstream.js";

/** @import { Context } from "./types.js" */

const PAGE = "The page";
const TYPES = ["text/html", "application/xhtml+xml", "text/plain", "text/markdown"];
const REDIRECTS = [301, 302, 303, 307, 308];
const MAX_REDIRECTS = 5;
const MAX_TITLE_CHARACTERS = 120;
const MAX_TEXT_CHARACTERS = 1200;
// Without it, a request to the site's own domain goes straight to that server, past the owner's firewall rules.
const FLAG = "global_fetch_strictly_public";

/**
 * @param {URL} url
 * @param {AbortSignal} signal
 * @returns {ReturnType<typeof mainText>}
 */
async function fetchText(url, signal) {
  const response = await send(PAGE, url, { headers: { accept: TYPES.join(", ") }, signal });
  const movedTo = REDIRECTS.includes(response.status) && response.headers.get("location");
  if (movedTo) {
    await response.body?.cancel();
    return { title: "", text: "", movedTo };
  }
  requireSuccess(PAGE, response);
  const header = response.headers.get("content-type")?.toLowerCase() ?? "";
  const type = header.split(";")[0].trim();
  if (!TYPES.includes(type)) throw new Refusal(415, `${PAGE} is neither HTML nor plain text.`);
  const bytes = new Uint8Array(await (await bodyOf(PAGE, response)).arrayBuffer());
  const declared = { transportLayerEncodingLabel: /charset="?([\w-]+)/.exec(header)?.[1], defaultEncoding: "UTF-8" };
  const source = new TextDecoder(sniffEncoding(bytes, declared)).decode(bytes);
  return type.includes("html") ? mainText(source) : { title: "", text: source };
}

/**
 * @param {string} address
 * @param {Context} context
 */
export async function readPage(address, context) {
  if (!(/** @type {any} */ (globalThis).Cloudflare?.compatibilityFlags[FLAG])) {
    throw new Refusal(503, `This site reads no pages until its owner sets the compatibility flag ${FLAG}.`);
  }
  let url = await publicUrl(address, undefined, context);
  let page = await fetchText(url, context.signal);
  for (let redirects = 0; page.movedTo; redirects++) {
    if (redirects === MAX_REDIRECTS) throw new Refusal(424, `${PAGE} redirects more than ${MAX_REDIRECTS} times.`);
    url = await publicUrl(page.movedTo, url, context);
    page = await fetchText(url, context.signal);
  }
  if (!page.text.trim()) throw new Refusal(424, `${PAGE} has no text. It may need scripts, which are not run.`);
  return {
    url: url.href,
    title: shorten(page.title, MAX_TITLE_CHARACTERS) || url.host,
    text: shorten(page.text, MAX_TEXT_CHARACTERS),
  };
}
