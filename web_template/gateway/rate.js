/**
 * Bounds how often each action is taken. Pages has no binding for that, and KV takes one write a second to a key. So a
 * count is kept in memory, which a burst cannot outrun, and in the data centre's cache, which every instance shares.
 */

import ipaddr from "ipaddr.js";
import { Refusal } from "./refusal.js";

/** @typedef {{count: number, endsAt: number}} Tally */

const WINDOW_S = 60;
const VISITORS_AT_FULL_RATE = 10;

/** @type {Map<string, Tally>} */
const tallies = new Map();

/**
 * @param {string} key An address on the site, as the cache wants.
 * @param {number} most
 */
async function isWithin(key, most) {
  const cache = await caches.open("tabship-rate");
  /** @type {Tally | undefined} */
  const shared = await (await cache.match(key))?.json();
  const now = Date.now();
  for (const [name, { endsAt }] of tallies) if (endsAt <= now) tallies.delete(name);
  const [{ count, endsAt }] = [tallies.get(key), shared, { count: 0, endsAt: now + WINDOW_S * 1000 }]
    .flatMap((tally) => (tally && tally.endsAt > now ? [tally] : []))
    .sort((a, b) => b.count - a.count);
  if (count >= most) return false;
  const tally = { count: count + 1, endsAt };
  tallies.set(key, tally);
  await cache.put(key, Response.json(tally, { headers: { "cache-control": `max-age=${WINDOW_S}` } }));
  return true;
}

/**
 * One household has a whole /64 of IPv6 addresses.
 * @param {Request} request
 */
function visitorOf({ headers }) {
  const address = ipaddr.process(headers.get("cf-connecting-ip") ?? "0.0.0.0");
  return address.toByteArray().slice(0, 8).join(".");
}

/**
 * @param {Request} request
 * @param {number} perMinute For one visitor.
 */
export async function limitRate(request, perMinute) {
  const { origin, pathname } = new URL(request.url);
  if (!(await isWithin(`${origin}${pathname}/${visitorOf(request)}`, perMinute))) {
    throw new Refusal(429, `Only ${perMinute} such requests are taken in a minute. Try again later.`);
  }
  if (!(await isWithin(`${origin}${pathname}/everyone`, perMinute * VISITORS_AT_FULL_RATE))) {
    throw new Refusal(429, "This site has had too many requests. Try again later.");
  }
}
