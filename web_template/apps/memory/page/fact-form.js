/** Adds one fact by hand. It needs no model. */

import { element } from "../../../ui/dom.js";
import { dropdown, form, labelled } from "../../../ui/widgets/fields.js";
import { disclosure } from "../../../ui/widgets/layout.js";
import { oneAtATime } from "../../shared/page/error-bar.js";

/** @import { Fact } from "../types.js" */
/** @import { Session } from "./session.js" */

/** @type {[seconds: string, text: string][]} */
const LIFETIMES = [
  ["0", "Never"],
  ["60", "In a minute"],
  ["3600", "In an hour"],
  ["86400", "In a day"],
  ["604800", "In a week"],
  ["2592000", "In 30 days"],
];

/**
 * @param {Session} session
 * @param {(fact: Fact) => void} onAdded
 */
export function createFactForm({ memory, refresh }, onAdded) {
  const text = element("input", { id: "fact-text", required: true, dir: "auto" });
  const source = element("input", { id: "fact-source", value: "notes" });
  const topic = element("input", { id: "fact-topic", placeholder: "None" });
  const lifetime = dropdown({ id: "fact-ttl" }, LIFETIMES);
  const add = oneAtATime(async () => {
    const about = { source: source.value.trim() || undefined, topic: topic.value.trim() || null };
    const [fact] = await memory.remember([{ text: text.value, ...about, ttl: Number(lifetime.value) }]);
    // A topic left behind would pass, unnoticed, to the next fact.
    text.value = topic.value = "";
    await refresh();
    onAdded(fact);
  });
  const fields = form(
    { class: "stack" },
    add,
    labelled("Fact", text),
    element(
      "div",
      { class: "fields" },
      labelled("Source", source),
      labelled("Topic", topic),
      labelled("Expires", lifetime),
    ),
    element("div", {}, element("button", { id: "fact-add", class: "button secondary" }, "Add the fact")),
  );
  return disclosure("Add a fact", fields);
}
