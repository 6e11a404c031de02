/** The tools and the short links that need the site's gateway, since most hosts refuse a browser's own request. */

import { isWebAddress } from "../shared/fields.js";
import { address, jsonClient } from "../tools/request.js";
import { defineTool, ToolError } from "../tools/tool.js";

/** @import { NetworkOptions } from "../tools/request.js" */

/** @typedef {{title: string, url: string, text: string}} Passage */

// Without a scheme it needs "www." or a path, since main.py is a valid host too.
const BARE_START = /(?<![\p{L}\p{N}@./-])(?=www\.\S|(?:[\p{L}\p{N}-]+\.)+\p{L}{2,}(?::\d+)?[/?][\p{L}\p{N}])/u.source;
const ADDRESS = new RegExp(`(https?://|${BARE_START})[^\\s<>"“”«»「」『』（），。、？！…—]+`, "iu");

/**
 * The first web address in a message, without the punctuation of any sentence around it.
 * @param {string} text
 */
export function addressIn(text) {
  const [found, scheme] = ADDRESS.exec(text) ?? [];
  if (!found) return undefined;
  const balanced = found.match(/^(?:[^()[\]]|\([^()]*\)|\[[^[\]]*\])*/)?.[0] ?? found;
  const own = found === text ? found : balanced.replace(/[.,;:!?'’*`]+$/, "");
  return scheme ? own : `https://${own}`;
}

/**
 * The gateway's own errors are whole sentences, and name the party at fault.
 * @param {number} status
 * @param {any} reply
 */
function explain(status, reply) {
  if (reply?.error) return String(reply.error);
  if (![404, 405, 501].includes(status)) return undefined;
  return "No gateway runs here. It needs the site to be at the top of a Cloudflare Pages project.";
}

/**
 * @param {string} site
 * @param {string} action
 * @param {NetworkOptions} options
 */
function connect(site, action, options) {
  const url = address(site, `gateway/${action}`);
  const send = jsonClient("The gateway", options, { explain });
  const headers = { "content-type": "application/json" };
  return {
    /** @param {string} onward */
    service: (onward) => ({ name: "this site's gateway", origins: [url], onward }),
    /** @type {(fields: object, signal?: AbortSignal) => Promise<any>} */
    post: (fields, signal) => send(url, signal, { method: "POST", headers, body: JSON.stringify(fields) }),
  };
}

/** @param {Passage[]} passages */
const replyOf = (passages) => ({
  text: passages.map(({ title, text }) => (text ? `${title}: ${text}` : title)).join("\n"),
  isPassage: true,
  sources: passages.filter(({ url }) => isWebAddress(url)).map(({ title, url }) => ({ title, url })),
});

/**
 * @param {string} site The address of its folder.
 * @param {NetworkOptions} options
 */
export function gatewayTools(site, options) {
  const [searching, reading] = ["web_search", "read_page"].map((action) => connect(site, action, options));
  return [
    defineTool(
      {
        id: "web_search",
        whenToUse: "news, prices and other searches of the web",
        slots: [{ name: "query", instruction: "the words to search for", kinds: ["topic"] }],
        service: searching.service("its search provider"),
      },
      async (args, signal) => {
        const { results } = await searching.post(args, signal);
        if (results.length === 0) throw new ToolError(`The search found nothing for “${args.query}”.`);
        return replyOf(results);
      },
    ),
    defineTool(
      {
        id: "read_page",
        whenToUse: "a message with a link",
        slots: [{ name: "url", instruction: "the page's address", kinds: ["topic"], find: addressIn }],
        service: {
          ...reading.service("the page's host"),
          hostOf: ({ url }) => (isWebAddress(url) ? new URL(url).host : url),
        },
      },
      async (args, signal) => replyOf([await reading.post(args, signal)]),
    ),
  ];
}

/**
 * Stores an agent on the site's server.
 * @param {string} site
 * @param {string} fragment From `writeLink`.
 */
export async function shortLink(site, fragment) {
  const { id } = await connect(site, "short_link", {}).post({ fragment });
  return address(site, `s/${id}`);
}
