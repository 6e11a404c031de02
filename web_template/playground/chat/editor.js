/** The editor for a conversation: a system prompt, an example's earlier turns, and the message to answer. */

import { sectionHead } from "../controls.js";
import { element, fill } from "../dom.js";
import { snapshotOf } from "../workbench/bench.js";
import { createLabelledField } from "../workbench/text-field.js";

/** @import { Message } from "../../lib/families/chat/types.js" */
/** @typedef {{messages: Message[], maxTokens: number}} Request */

/**
 * @param {() => void} onEdit
 * @returns {import("../workbench/bench.js").Editor<Request>}
 */
export function createEditor(onEdit) {
  /** @type {Message[]} */
  let earlier = [];
  /** @type {Message["role"]} */
  let lastRole = "user";
  const system = createLabelledField({ id: "system", rows: 2 }, onEdit, "System prompt (optional)");
  const message = createLabelledField({ id: "message", rows: 5 }, onEdit, "Message");
  const turns = element("dl", { class: "turns" });
  const length = element("input", { id: "max-tokens", type: "number", min: 1, step: 1 });
  length.addEventListener("input", onEdit);
  const limit = element("label", { class: "hint limit" }, "Longest reply, in tokens", length);
  const head = sectionHead(element("h2", {}, "Conversation"));

  /**
   * @param {Message[]} between
   * @param {Message["role"]} role That of the message to answer, which in an example can be a tool's.
   * @param {string} maxTokens
   */
  function show(between, role, maxTokens) {
    earlier = between;
    lastRole = role;
    message.label.textContent = role === "user" ? "Message" : `Message (${role})`;
    length.value = maxTokens;
    const rows = earlier.map(({ role, content }) => [
      element("dt", { class: "hint" }, role),
      element("dd", {}, content),
    ]);
    fill(turns, ...rows.flat());
  }

  return {
    sections: [element("section", { class: "texts" }, head, system.element, turns, message.element, limit)],
    read() {
      const maxTokens = length.valueAsNumber;
      if (!Number.isInteger(maxTokens) || maxTokens < 1) throw new Error("Give the reply a length of 1 or more.");
      /** @type {Message[]} */
      const opening = system.field.read() ? [{ role: "system", content: system.field.read() }] : [];
      return { messages: [...opening, ...earlier, { role: lastRole, content: message.field.read() }], maxTokens };
    },
    write({ messages, maxTokens }) {
      const hasSystem = messages.length > 1 && messages[0].role === "system" && messages[0].content !== "";
      const last = messages[messages.length - 1];
      system.field.write(hasSystem ? messages[0].content : "");
      message.field.write(last.content);
      show(messages.slice(Number(hasSystem), -1), last.role, String(maxTokens));
    },
    snapshot: () =>
      snapshotOf([system.field, message.field, { snapshot: () => show.bind(null, earlier, lastRole, length.value) }]),
    fitTo() {},
  };
}
