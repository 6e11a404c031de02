/** The one way in which tools reach a service. */

import { readAtMost } from "../shared/read-at-most.js";
import { shorten } from "../shared/shorten.js";
import { ToolError } from "./tool.js";

/** @typedef {{fetch?: typeof globalThis.fetch, timeoutMs?: number}} NetworkOptions */

const DEFAULT_TIMEOUT_MS = 10_000;
const MAX_REPLY_BYTES = 2_000_000;
const MAX_REASON_CHARACTERS = 200;

/**
 * @param {string} base May have a path, with or without a last slash.
 * @param {string} path
 * @param {Record<string, string>} [query]
 */
export function address(base, path, query = {}) {
  const url = new URL(path, base.endsWith("/") ? base : `${base}/`);
  url.search = String(new URLSearchParams(query));
  return url.href;
}

/** @param {string} text */
function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/**
 * Gives a function that fetches JSON, with no cookies and no referrer. Every failure is a ToolError that names the
 * service, except the caller's own abort.
 * @param {string} service
 * @param {NetworkOptions} options
 * @param {object} [replies]
 * @param {(reply: any) => unknown} [replies.reasonOf] Finds the service's account of an error, which may come with a 200.
 * @param {(status: number, reply: any) => string | undefined} [replies.explain] Gives a failure's whole message.
 * @param {boolean} [replies.unread] Whether only their status matters.
 */
export function jsonClient(service, options, { reasonOf, explain, unread = false } = {}) {
  const { fetch = globalThis.fetch, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  /**
   * @param {string} url
   * @param {AbortSignal} [signal]
   * @param {RequestInit} [init]
   * @returns {Promise<any>}
   */
  return async (url, signal, init = {}) => {
    const deadline = AbortSignal.timeout(timeoutMs);
    let response;
    let reply;
    try {
      response = await fetch(url, {
        ...init,
        credentials: "omit",
        referrerPolicy: "no-referrer",
        signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
      });
      const body = await readAtMost(response.body, MAX_REPLY_BYTES);
      if (!body) throw new ToolError(`${service} sent more than ${MAX_REPLY_BYTES / 1e6} MB.`);
      reply = parse(await body.text());
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof ToolError) throw error;
      const what = deadline.aborted ? `did not answer within ${timeoutMs / 1000} s` : "could not be reached";
      throw new ToolError(`${service} ${what}.`, { cause: error });
    }
    const explanation = !response.ok && explain?.(response.status, reply);
    if (explanation) throw new ToolError(explanation);
    const reason = reply && reasonOf?.(reply);
    if (reason) throw new ToolError(`${service} refused: ${shorten(String(reason), MAX_REASON_CHARACTERS)}`);
    if (response.status === 429) throw new ToolError(`${service} has had too many requests. Try again later.`);
    if (!response.ok) throw new ToolError(`${service} answered with HTTP ${response.status}.`);
    if (!unread && reply !== Object(reply)) throw new ToolError(`${service} did not answer in JSON.`);
    return reply;
  };
}
