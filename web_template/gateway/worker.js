/**
 * The Pages Function behind `--gateway`. Installing tabship builds it into one file, which is a site's `_worker.js`.
 * It logs nothing, and takes queries in the request's body, which Cloudflare's own logs leave out.
 */

import { isObject } from "../apps/shared/fields.js";
import { readAtMost } from "../apps/shared/read-at-most.js";
import { unlessAborted } from "../lib/react/abort.js";
import { readPage } from "./pages.js";
import { limitRate } from "./rate.js";
import { Refusal } from "./refusal.js";
import { search } from "./search.js";
import { previewOf, storeLink } from "./short-links.js";

/** @import { Context, Env } from "./types.js" */

// Under the time that the page waits, so that the visitor is told the cause.
const DEADLINE_S = 8;
const MAX_BODY_BYTES = 32_768;

/** @type {Record<string, {field: string, perMinute: number, act: (text: string, context: Context) => Promise<object>}>} */
const ACTIONS = {
  "/gateway/web_search": { field: "query", perMinute: 10, act: search },
  "/gateway/read_page": { field: "url", perMinute: 10, act: readPage },
  "/gateway/short_link": { field: "fragment", perMinute: 5, act: storeLink },
};

/**
 * No page can forge these headers. A program can, and so the rate is bounded too.
 * @param {Headers} headers
 * @param {URL} site
 */
function isFromOwnPage(headers, site) {
  const relation = headers.get("sec-fetch-site");
  return relation ? relation === "same-origin" : headers.get("origin") === site.origin;
}

/**
 * @param {Request} request
 * @param {string} field
 * @returns {Promise<string>}
 */
async function textIn(request, field) {
  const body = await readAtMost(request.body, MAX_BODY_BYTES);
  if (!body) throw new Refusal(413, `The request is over ${MAX_BODY_BYTES / 1024} KiB.`);
  const fields = await new Response(body).json().catch(() => null);
  const text = isObject(fields) && fields[field];
  if (typeof text !== "string" || !text.trim()) throw new Refusal(400, `The request has no “${field}” in JSON.`);
  return text.trim();
}

/**
 * @param {Request} request
 * @param {Context} context
 */
async function answer(request, context) {
  const { pathname } = context.site;
  if (pathname.startsWith("/s/")) return previewOf(pathname.split("/")[2], context);
  const { field, perMinute, act } = ACTIONS[pathname];
  if (request.method !== "POST") throw new Refusal(405, "Only POST is taken.");
  if (!isFromOwnPage(request.headers, context.site)) throw new Refusal(403, "Only this site's own pages are served.");
  const text = await textIn(request, field);
  await limitRate(request, perMinute);
  return Response.json(await act(text, context));
}

export default {
  /**
   * @param {Request} request
   * @param {Env} env
   */
  async fetch(request, env) {
    const site = new URL(request.url);
    if (!site.pathname.startsWith("/s/") && !Object.hasOwn(ACTIONS, site.pathname)) return env.ASSETS.fetch(request);
    const signal = AbortSignal.timeout(DEADLINE_S * 1000);
    const response = await unlessAborted(answer(request, { env, site, signal }), signal).catch((error) => {
      // Any other error could quote a query or a key, and one that escaped would be logged.
      const known = error instanceof Refusal ? error : new Refusal(500, "An unexpected error occurred.");
      const { status, message } = signal.aborted ? new Refusal(424, `No answer came within ${DEADLINE_S} s.`) : known;
      return Response.json({ error: message }, { status });
    });
    response.headers.set("cache-control", "no-store");
    response.headers.set("x-content-type-options", "nosniff");
    return response;
  },
};
