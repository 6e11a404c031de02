/** The one way in which the gateway reaches another host. It passes on none of the visitor's headers. */

import { readAtMost } from "../apps/shared/read-at-most.js";
import { Refusal } from "./refusal.js";

const MAX_REPLY_BYTES = 3_000_000;

/**
 * It follows no redirect, which could carry a key away or lead to a private address.
 * @param {string} name For errors.
 * @param {URL} url
 * @param {RequestInit & {headers: Record<string, string>, signal: AbortSignal}} init
 */
export async function send(name, url, init) {
  try {
    const headers = { "user-agent": "Mozilla/5.0 (compatible; tabship-gateway)", ...init.headers };
    return await fetch(url, { ...init, headers, redirect: "manual" });
  } catch {
    throw new Refusal(424, `${name} could not be reached.`);
  }
}

/**
 * @param {string} name
 * @param {Response} response
 */
export async function bodyOf(name, response) {
  const body = await readAtMost(response.body, MAX_REPLY_BYTES).catch(() => {
    throw new Refusal(424, `${name} was cut off.`);
  });
  if (!body) throw new Refusal(424, `${name} sent more than ${MAX_REPLY_BYTES / 1e6} MB.`);
  return body;
}

/**
 * @param {string} name
 * @param {Response} response
 * @returns {Promise<any>} Null if it is not JSON.
 */
export const jsonOf = async (name, response) => new Response(await bodyOf(name, response)).json().catch(() => null);

/**
 * @param {string} name
 * @param {Response} response
 */
export function requireSuccess(name, { ok, status }) {
  if (status === 429) throw new Refusal(429, `${name} has had too many requests. Try again later.`);
  if (!ok) throw new Refusal(424, `${name} answered with HTTP ${status}.`);
}
