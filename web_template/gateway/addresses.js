/** Which addresses the gateway may read: those of the public web, and no others. */

import ipaddr from "ipaddr.js";
import { Refusal } from "./refusal.js";
import { jsonOf, send } from "./upstream.js";

/** @import { Context } from "./types.js" */

const RESOLVER = "https://cloudflare-dns.com/dns-query";
const RECORD_TYPES = [1, 28]; // A and AAAA
const LOCAL_NAME = /^[^.]*$|\.(localhost|local|localdomain|internal|lan|home|corp|arpa|onion)$/;
const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");

/** @param {string} text */
function isPublicIp(text) {
  const address = ipaddr.parse(text);
  return address.range() === "unicast" && (address.kind() === "ipv4" || address.match(GLOBAL_IPV6));
}

/**
 * A public name may stand for a private address.
 * @param {string} name
 * @param {AbortSignal} signal
 * @returns {Promise<string[]>}
 */
async function resolve(name, signal) {
  const lookUp = async (/** @type {number} */ type) => {
    const url = new URL(`?${new URLSearchParams({ name, type: String(type) })}`, RESOLVER);
    const response = await send("The name server", url, { headers: { accept: "application/dns-json" }, signal });
    /** @type {{Status: number, Answer?: {type: number, data: string}[]} | null} */
    const reply = await jsonOf("The name server", response);
    if (reply?.Status !== 0) throw new Refusal(424, "That host could not be found.");
    return (reply.Answer ?? []).filter((record) => record.type === type).map(({ data }) => data);
  };
  const addresses = (await Promise.all(RECORD_TYPES.map(lookUp))).flat();
  if (addresses.length === 0) throw new Refusal(424, "That host could not be found.");
  return addresses;
}

/**
 * @param {string} address
 * @param {URL | undefined} base
 * @param {Context} context
 */
export async function publicUrl(address, base, { site, signal }) {
  if (!URL.canParse(address, base)) throw new Refusal(400, "That is not a web address.");
  // Parsing also turns every spelling of an IP address, such as 0x7f.1, into the usual one.
  const url = new URL(address, base);
  if (!["http:", "https:"].includes(url.protocol)) throw new Refusal(400, "Only http and https addresses are read.");
  if (url.username || url.password || url.port) throw new Refusal(400, "An address may have no login and no port.");
  const host = url.hostname.replace(/^\[|\]$|\.+$/g, "");
  if (host === site.hostname) throw new Refusal(403, "This site's own pages are not read.");
  const isPublic = ipaddr.isValid(host)
    ? isPublicIp(host)
    : !LOCAL_NAME.test(host) && (await resolve(host, signal)).every(isPublicIp);
  if (!isPublic) throw new Refusal(403, "That address is not on the public web.");
  return url;
}
