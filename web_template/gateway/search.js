/** Asks the search provider that the owner has set. Its own account of an error is never passed on. */

import { isWebAddress } from "../apps/shared/fields.js";
import { shorten } from "../apps/shared/shorten.js";
import { plainText } from "./html.js";
import { Refusal } from "./refusal.js";
import { jsonOf, requireSuccess, send } from "./upstream.js";

/** @import { Context } from "./types.js" */

/** @typedef {{title: string, url: string, text: string}} Result */

const BRAVE = "https://api.search.brave.com/res/v1/web/search";
const MAX_QUERY_CHARACTERS = 400;
const MAX_RESULTS = 3;
const MAX_TITLE_CHARACTERS = 100;
const MAX_TEXT_CHARACTERS = 250;

/**
 * @param {string} query
 * @param {Context} context
 * @returns {Promise<Result[]>}
 */
async function askBrave(query, { env, signal }) {
  const parameters = { q: query, count: String(MAX_RESULTS), result_filter: "web", text_decorations: "false" };
  const headers = { accept: "application/json", "x-subscription-token": String(env.BRAVE_API_KEY) };
  const response = await send("Brave", new URL(`?${new URLSearchParams(parameters)}`, BRAVE), { headers, signal });
  const reply = await jsonOf("Brave", response);
  if (reply?.error?.code === "SUBSCRIPTION_TOKEN_INVALID") {
    throw new Refusal(503, "Brave does not accept this site's key. Its owner must set BRAVE_API_KEY again.");
  }
  requireSuccess("Brave", response);
  if (reply?.type !== "search") throw new Refusal(424, "Brave did not answer with search results.");
  // With no match, `web` is absent. Its texts are HTML even without decorations.
  /** @type {{title: string, url: string, description?: string}[]} */
  const results = reply.web?.results ?? [];
  return results.map(({ title, url, description }) => ({
    title: plainText(title),
    url,
    text: plainText(description ?? ""),
  }));
}

/**
 * @param {string} query
 * @param {Context} context
 * @returns {Promise<Result[]>}
 */
async function askSearxng(query, { env: { SEARXNG_URL = "", SEARXNG_AUTHORIZATION }, signal }) {
  if (!isWebAddress(SEARXNG_URL)) throw new Refusal(503, "This site's SEARXNG_URL is not an http or https address.");
  const url = new URL(SEARXNG_URL);
  url.pathname = url.pathname.replace(/(\/search)?\/*$/, "/search");
  const headers = {
    accept: "application/json",
    ...(SEARXNG_AUTHORIZATION && { authorization: SEARXNG_AUTHORIZATION }),
  };
  // A form keeps the query out of the instance's access log.
  const body = new URLSearchParams({ q: query, format: "json" });
  const response = await send("SearXNG", url, { method: "POST", headers, body, signal });
  if (response.status === 403) {
    throw new Refusal(503, "SearXNG gives no JSON. Its owner must add json to search.formats in its settings.");
  }
  requireSuccess("SearXNG", response);
  /** @type {{results?: {title?: string, url: string, content?: string}[], unresponsive_engines?: unknown[]} | null} */
  const reply = await jsonOf("SearXNG", response);
  if (!Array.isArray(reply?.results)) throw new Refusal(424, "SearXNG did not answer with search results.");
  if (reply.results.length === 0 && reply.unresponsive_engines?.length) {
    throw new Refusal(424, "SearXNG found nothing, but some of its engines did not answer. Try again later.");
  }
  return reply.results.map(({ title, url, content }) => ({ title: title ?? "", url, text: content ?? "" }));
}

/**
 * @param {string} query
 * @param {Context} context
 */
export async function search(query, context) {
  const { BRAVE_API_KEY, SEARXNG_URL } = context.env;
  if (!BRAVE_API_KEY === !SEARXNG_URL) {
    throw new Refusal(
      503,
      "This site cannot search until its owner sets exactly one of BRAVE_API_KEY and SEARXNG_URL.",
    );
  }
  if (query.length > MAX_QUERY_CHARACTERS)
    throw new Refusal(400, `The query is over ${MAX_QUERY_CHARACTERS} characters.`);
  const found = await (BRAVE_API_KEY ? askBrave : askSearxng)(query, context);
  const results = found
    .filter(({ url }) => isWebAddress(url))
    .slice(0, MAX_RESULTS)
    .map(({ title, url, text }) => ({
      title: shorten(title, MAX_TITLE_CHARACTERS) || new URL(url).host,
      url,
      text: shorten(text, MAX_TEXT_CHARACTERS),
    }));
  return { results };
}
