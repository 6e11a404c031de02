/** Keeps a chat agent's link in KV, and serves the page that leads from `/s/<id>` to it. */

import { readLink, writeLink } from "../apps/chat/link.js";
import { TabshipError } from "../lib/errors.js";
import { Refusal } from "./refusal.js";

/** @import { Context } from "./types.js" */

const ID = /^[0-9a-f]{16}$/;
const CHAT_PAGE = "/apps/chat/";
const DESCRIPTION = "A chat agent that a visitor made. It runs in your browser.";

const randomHex = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** @param {string} text */
const escapeHtml = (text) => text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

/**
 * @param {string} fragment
 * @param {Context} context
 */
export async function storeLink(fragment, { env }) {
  if (!env.LINKS) throw new Refusal(503, "This site stores no links until its owner binds a KV namespace as LINKS.");
  const link = await readLink(fragment).catch((error) => {
    throw error instanceof TabshipError ? new Refusal(400, error.message) : error;
  });
  if (!link) throw new Refusal(400, "That is not an agent's link.");
  const id = randomHex();
  // Written anew, so that only an agent's own fields are stored.
  await env.LINKS.put(id, await writeLink(link.persona)).catch(() => {
    throw new Refusal(503, "The link could not be stored. The long link works without it.");
  });
  return { id };
}

/**
 * A script leads on, since a program that makes previews would follow a redirect, and find no name there.
 * @param {{status: number, title: string, text: string, fragment?: string}} page
 */
function pageOf({ status, ...page }) {
  const [title, text, target] = [page.title, page.text, CHAT_PAGE + (page.fragment ?? "")].map(escapeHtml);
  const nonce = randomHex() + randomHex();
  const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>${title}</title>
<meta property="og:title" content="${title}">
<meta property="og:description" content="${text}">
<h1 dir="auto">${title}</h1>
<p>${text} <a href="${target}">Open the chat</a></p>
${page.fragment ? `<script nonce="${nonce}">location.replace(document.links[0].href)</script>` : ""}`;
  const headers = {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": `default-src 'none'; script-src 'nonce-${nonce}'; base-uri 'none'`,
    "referrer-policy": "no-referrer",
    "x-robots-tag": "noindex",
  };
  return new Response(html, { status, headers });
}

/**
 * @param {string} id
 * @param {Context} context
 */
export async function previewOf(id, { env }) {
  const fragment = (ID.test(id) && (await env.LINKS?.get(id))) || "";
  const link = await readLink(fragment);
  if (!link) {
    const text = "It was mistyped or deleted, or it is new: a link can take a minute to reach every region.";
    return pageOf({ status: 404, title: "No agent has this link", text });
  }
  return pageOf({ status: 200, title: `${link.persona.emoji} ${link.persona.name}`, text: DESCRIPTION, fragment });
}
