/** The facts, with the stale ones struck through and linked to what took their place. */

import { element } from "../../../ui/dom.js";
import { percent } from "../../../ui/format.js";
import { button, modeSwitch } from "../../../ui/widgets/controls.js";
import { searchField } from "../../../ui/widgets/fields.js";
import { panel } from "../../../ui/widgets/layout.js";
import { causeOf } from "../ledger-rows.js";
import { actionsFor, expiryOf, isOpen, stands } from "../lifecycle.js";
import { createFactForm } from "./fact-form.js";
import { details, labelOf, tagOf, when, wordsOf } from "./labels.js";
import { createPagedList } from "./paged-list.js";

/** @import { Fact, State } from "../types.js" */
/** @import { Session } from "./session.js" */

/** @param {Fact} fact */
const isRemoved = ({ status }) => status === "deleted" || status === "withdrawn";

const FILTERS = { all: (/** @type {Fact} */ fact) => !isRemoved(fact), standing: stands, removed: isRemoved };

/**
 * The oldest first, but with each successor after the first fact of its line.
 * @param {State["facts"]} facts
 */
function inLines(facts) {
  /** @type {Map<string, Fact[]>} */
  const lines = new Map();
  for (const fact of facts.values()) {
    const line = lines.get(fact.predecessorId ?? "") ?? [];
    line.push(fact);
    lines.set(fact.id, line);
  }
  return [...new Set(lines.values())].flat();
}

/**
 * @param {Session} session
 * @param {(eventId: string) => void} showEvent
 */
export function createFacts(session, showEvent) {
  /** @type {keyof typeof FILTERS} */
  let filter = "all";
  const search = searchField({ id: "fact-search", label: "Find a fact", placeholder: "Find" }, show);
  const filters = modeSwitch("Facts to show", { all: "All", standing: "Standing", removed: "Removed" }, (mode) => {
    filter = mode;
    show();
  });
  const list = createPagedList({ id: "facts", label: "Facts", empty: "There are no facts to show." }, draw);

  function show() {
    const wanted = search.value.trim().toLowerCase();
    const facts = inLines(session.state.facts).filter(FILTERS[filter]);
    filters.show(filter);
    list.show(facts.filter(({ text }) => text.toLowerCase().includes(wanted)));
  }

  /** @param {Fact} fact */
  function reveal(fact) {
    filter = isRemoved(fact) ? "removed" : "all";
    search.value = "";
    show();
    list.reveal(fact.id);
  }

  /**
   * @param {string} relation
   * @param {string} text
   * @param {() => void} follow
   */
  function link(relation, text, follow) {
    const node = button({ class: "link", dir: "auto" }, text, follow);
    return element("p", { class: "relation" }, `${relation} `, node);
  }

  /** @param {Fact} fact */
  function relationOf(fact) {
    if (!fact.text) return null;
    const successor = session.state.facts.get(fact.successorId ?? "");
    if (successor) return link("Replaced by", wordsOf(successor), () => reveal(successor));
    const predecessor = session.state.facts.get(fact.predecessorId ?? "");
    const event = fact.status === "active" ? undefined : causeOf(session.state, fact).event;
    if (event) return link(stands(fact) ? "Put in doubt by" : "Closed by", wordsOf(event), () => showEvent(event.id));
    if (predecessor?.successorId !== fact.id) return null;
    return link("Replaces", wordsOf(predecessor), () => reveal(predecessor));
  }

  /** @param {Fact} fact */
  function draw(fact) {
    const { text, source, topic, pTrue, ttl, status } = fact;
    const actions = actionsFor(fact).map((action) =>
      session.context.button(
        { class: "button quiet", "data-action": action, "aria-label": `${labelOf(action)}: ${text}` },
        labelOf(action),
        async () => {
          const forgotten = await session.memory.act(fact.id, action);
          await session.refresh();
          if (forgotten) session.context.offerUndo("Forgot a fact.", () => session.memory.bringBack(forgotten));
        },
      ),
    );
    const about = details(
      text && source,
      topic && `topic: ${topic}`,
      stands(fact) && pTrue < 1 && `${percent(pTrue)} believed`,
      isOpen(fact) && ttl !== null && `until ${when(expiryOf(fact))}`,
    );
    const words = element(stands(fact) ? "span" : "s", { class: "words", dir: "auto" }, wordsOf(fact));
    return [
      element("div", { class: "headline spread", "data-status": status }, words, tagOf(status)),
      relationOf(fact),
      element("div", { class: "footline spread" }, about, element("span", { class: "actions" }, ...actions)),
    ];
  }

  session.watch(show);
  return panel(
    { title: "Facts", hint: "Their words are never edited" },
    element("div", { class: "row spread filters" }, filters.element, search),
    list.element,
    createFactForm(session, reveal),
  );
}
