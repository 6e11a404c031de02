/** The chat's page. */

import { quoted } from "../../../ui/format.js";
import { linkToSharedAgent } from "../../../ui/shared-agent.js";
import { isSameJson } from "../../shared/fields.js";
import { shorten } from "../../shared/shorten.js";
import { LINK_PREFIX, readLink, writeLink } from "../link.js";
import { DEFAULT_PERSONA } from "../persona.js";
import { createAgentView } from "./agent-view.js";
import { createChatView } from "./chat-view.js";
import { connectSizePanel } from "./size-panel.js";
import { showInAddress } from "./url-fragment.js";

/** @import { AppContext, AppPage } from "../../shared/types.js" */
/** @import { Persona } from "../persona.js" */

const FROM_LINK = "This agent came in the link, and not from this site. The Agent tab shows its instructions.";
const MOST_FIELDS_NAMED = 3;

/** @type {import("./size-panel.js").SizePanel} */
let sizePanel;

/** @type {AppPage["chooseModel"]} */
export const chooseModel = async (host, siteUrl) => {
  sizePanel = await connectSizePanel(host, siteUrl);
  return sizePanel.options();
};

/** @param {string[]} ignored */
function originOf(ignored) {
  const names = quoted(ignored.slice(0, MOST_FIELDS_NAMED).map((name) => shorten(name, 20)));
  return ignored.length > 0 ? `${FROM_LINK} A link cannot set ${names}, so that was ignored.` : FROM_LINK;
}

/** @param {AppContext} context */
export async function mount(context) {
  const chat = createChatView(context, sizePanel, context.guard(follow));
  const editor = createAgentView(context, {
    use(persona) {
      if (!isSameJson(persona, current)) chat.restart(persona, "");
      context.showView("chat");
    },
    reset() {
      showInAddress("");
      if (!isSameJson(DEFAULT_PERSONA, current)) chat.restart(DEFAULT_PERSONA, "");
    },
  });
  /** @type {Persona} */
  let current = DEFAULT_PERSONA;

  /**
   * The address, and the site's links to this page, hold the agent that is being talked to.
   * @param {Persona} persona
   */
  async function follow(persona) {
    const isNew = !isSameJson(persona, current);
    current = persona;
    editor.show(persona);
    if (!isNew) return;
    const fragment = isSameJson(persona, DEFAULT_PERSONA) ? "" : await writeLink(persona);
    if (current !== persona) return;
    showInAddress(fragment);
    linkToSharedAgent(fragment);
  }

  const followLink = context.guard(async () => {
    const { hash } = location;
    const link = await readLink(hash);
    if (link && hash === location.hash && !isSameJson(link.persona, current)) {
      chat.restart(link.persona, originOf(link.ignored));
    }
  });

  chat.restart(DEFAULT_PERSONA, "");
  context.addView("chat", "Chat", chat.element);
  context.addView("agent", "Agent", editor.element);
  addEventListener("hashchange", () => {
    if (!location.hash.startsWith(LINK_PREFIX)) return;
    context.showView("chat");
    followLink();
  });
  await followLink();
}
