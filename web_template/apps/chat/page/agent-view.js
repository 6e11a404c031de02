/** The editor of the agent, and its link. */

import { element, setText } from "../../../ui/dom.js";
import { count, messageOf } from "../../../ui/format.js";
import { labelled } from "../../../ui/widgets/fields.js";
import { columns, panel, row } from "../../../ui/widgets/layout.js";
import { isSameJson } from "../../shared/fields.js";
import { createSliders } from "../../shared/page/sliders.js";
import { writeLink } from "../link.js";
import { DEFAULT_PERSONA, MAX_CHARACTERS, readPersona, SETTINGS } from "../persona.js";
import { copyLink } from "./copy-link.js";
import { createShortLink } from "./short-link.js";
import { linkTo } from "./url-fragment.js";

/** @import { AppContext } from "../../shared/types.js" */
/** @import { Persona } from "../persona.js" */

const TEXT_FIELDS = /** @type {const} */ (["name", "emoji", "system", "greeting"]);

/**
 * @param {AppContext} context
 * @param {{use: (persona: Persona) => unknown, reset: () => unknown}} actions
 */
export function createAgentView(context, actions) {
  const fields = {
    name: element("input", { id: "persona-name", dir: "auto", autocomplete: "off" }),
    emoji: element("input", { id: "persona-emoji", autocomplete: "off" }),
    system: element("textarea", { id: "persona-system", dir: "auto", rows: 6 }),
    greeting: element("textarea", { id: "persona-greeting", dir: "auto", rows: 2 }),
  };
  const sliders = createSliders("persona", SETTINGS, edited);
  const problem = element("p", { id: "persona-problem", class: "problem", role: "status", dir: "auto" });
  const link = element("input", { id: "link", class: "code", readonly: true });
  const status = element("p", { id: "link-status", class: "hint", role: "status" });
  const short = context.content.gateway ? createShortLink(context, () => writeLink(draft())) : null;
  /** Of one agent, whose JSON is in `of`. */
  const unused = context.draft("agent");
  let shown = "";
  let edits = 0;

  function edited() {
    const texts = Object.fromEntries(TEXT_FIELDS.map((name) => [name, fields[name].value]));
    unused.write({ of: shown, edit: { ...texts, ...sliders.values } });
    showLink();
  }

  /** @param {Persona} persona */
  function write(persona) {
    const { name, emoji, system, greeting, ...settings } = persona;
    for (const key of TEXT_FIELDS) fields[key].value = persona[key];
    sliders.set(settings);
    showLink();
  }

  function use() {
    const persona = draft();
    unused.write(null);
    actions.use(persona);
  }

  /** @returns {Persona} As it is typed, and so perhaps not valid. */
  function typed() {
    const kept = unused.read();
    return kept?.of === shown ? kept.edit : JSON.parse(shown);
  }

  /** @param {Persona} lost */
  function offerBack(lost) {
    if (isSameJson(lost, JSON.parse(shown))) return;
    context.offerUndo("Replaced the agent's fields.", () => {
      offerBack(typed());
      write(lost);
      edited();
    });
  }

  function reset() {
    const lost = typed();
    unused.write(null);
    actions.reset();
    write(DEFAULT_PERSONA);
    offerBack(lost);
  }

  function draft() {
    const texts = Object.fromEntries(TEXT_FIELDS.map((name) => [name, fields[name].value.trim() || null]));
    return readPersona({ ...texts, ...sliders.values });
  }

  async function showLink() {
    const edit = ++edits;
    let [fragment, fault] = ["", ""];
    try {
      fragment = await writeLink(draft());
    } catch (error) {
      fault = messageOf(error);
    }
    if (edit !== edits) return;
    const address = fragment && linkTo(fragment);
    link.value = address;
    short?.show(fragment);
    setText(problem, fault);
    setText(status, address && `${count(address.length, "character")}.`);
  }

  async function copy() {
    setText(status, await copyLink(link, writeLink(draft()).then(linkTo)));
  }

  for (const field of Object.values(fields)) field.addEventListener("input", edited);
  link.addEventListener("focus", () => link.select());
  const most = MAX_CHARACTERS.system.toLocaleString("en");
  const editor = panel(
    { title: "The agent" },
    element("div", { class: "identity" }, labelled("Emoji", fields.emoji), labelled("Name", fields.name)),
    labelled(
      "System prompt",
      fields.system,
      `Up to ${most} characters. It shapes the answers, not the choice of tools.`,
    ),
    labelled("Greeting", fields.greeting),
    sliders.element,
    problem,
    row(
      context.button({ id: "use-agent", class: "button primary" }, "Chat with it", use),
      context.button({ id: "reset-agent", class: "button quiet" }, "Back to the default agent", reset),
    ),
  );
  const sharing = panel(
    {
      title: "Share it",
      hint: "The whole agent is in the link, after the #, which a browser sends to no server. Whoever has the link can read the system prompt. It holds no messages and no tools.",
    },
    labelled("Link", link),
    row(context.button({ id: "copy", class: "button secondary" }, "Copy link", copy), status),
    short?.element ?? null,
  );

  return {
    element: columns("wide-start", editor, sharing),
    /** @param {Persona} persona */
    show(persona) {
      if (shown === JSON.stringify(persona)) return;
      shown = JSON.stringify(persona);
      write(typed());
    },
  };
}
