/** Makes a short link, which stores the agent on the site's server, and so only at a press below the notice. */

import { element, setText } from "../../../ui/dom.js";
import { labelled } from "../../../ui/widgets/fields.js";
import { row } from "../../../ui/widgets/layout.js";
import { shortLink } from "../gateway.js";
import { copyLink } from "./copy-link.js";
import { SITE } from "./url-fragment.js";

const NOTICE =
  "A short link stores this agent on the site's server, with its system prompt and greeting. The site's owner can read it, and only the owner can delete it.";

/**
 * @param {import("../../shared/types.js").AppContext} context
 * @param {() => Promise<string>} writeFragment Of the agent as it is typed.
 */
export function createShortLink(context, writeFragment) {
  /** @type {Map<string, string>} By fragment, so that an agent is stored once. */
  const made = new Map();
  let current = "";
  const link = element("input", { id: "short-link", class: "code", readonly: true });
  const field = labelled("Short link", link);
  const status = element("p", { id: "short-link-status", class: "hint", role: "status" });
  const copy = context.button({ id: "copy-short", class: "button secondary" }, "Copy short link", async () =>
    setText(status, await copyLink(link, Promise.resolve(link.value))),
  );
  const make = context.button({ id: "shorten", class: "button secondary" }, "Store it and make a short link", store);

  /** @param {string} fragment Empty for an agent that is not valid. */
  function show(fragment) {
    current = fragment;
    link.value = made.get(fragment) ?? "";
    [field.hidden, copy.hidden, make.hidden] = [!link.value, !link.value, Boolean(link.value)];
    setText(status, link.value && "Stored. An edit needs a new link.");
  }

  async function store() {
    const fragment = await writeFragment();
    if (!made.has(fragment)) made.set(fragment, await shortLink(SITE, fragment));
    show(current);
    link.focus();
  }

  link.addEventListener("focus", () => link.select());
  const notice = element("p", { id: "short-link-notice", class: "hint" }, NOTICE);
  make.setAttribute("aria-describedby", notice.id);
  return { element: element("div", { class: "stack" }, notice, field, row(make, copy, status)), show };
}
