/** The editor for a conversation: a system prompt, an example's earlier turns, and the message to answer. */

import { dumps } from "../../lib/python-json.js";
import { element, fill } from "../../ui/dom.js";
import { sectionHead } from "../../ui/widgets/controls.js";
import { createLabelledField } from "../../ui/widgets/fields.js";
import { snapshotOf } from "../workbench/request-view.js";

/** @import { Message, TemplateOptions } from "../../lib/families/chat/types.js" */
/** @typedef {{messages: Message[], maxTokens: number} & TemplateOptions} Request */

/** @param {unknown} value */
export const shown = (value) =>
  typeof value === "string" ? value : value === null || value === undefined ? "" : dumps(value);

/**
 * An example's message, with what its field holds now. All else that it has stays.
 * @param {Message} message
 * @param {string} text
 */
const edited = (message, text) => (text === shown(message.content) ? message : { ...message, content: text });

/**
 * @param {string} name
 * @param {unknown[]} values
 */
function rowsOf(name, ...values) {
  const text = values.map(shown).filter(Boolean).join("\n");
  return [element("dt", { class: "hint" }, name), element("dd", {}, text)];
}

/** @type {import("../workbench/request-view.js").CreateEditor<Request>} */
export function createEditor(onEdit) {
  /** @type {{opening: Message | null, earlier: Message[], last: Message, beside: TemplateOptions}} */
  let example = { opening: null, earlier: [], last: { role: "user", content: "" }, beside: {} };
  const system = createLabelledField({ id: "system", rows: 2 }, onEdit, "System prompt (optional)");
  const message = createLabelledField({ id: "message", rows: 5 }, onEdit, "Message");
  const turns = element("dl", { class: "turns" });
  const length = element("input", { id: "max-tokens", type: "number", min: 1, step: 1 });
  length.addEventListener("input", onEdit);
  const limit = element("label", { class: "hint limit row" }, "Longest reply, in tokens", length);
  const head = sectionHead(element("h2", {}, "Conversation"));

  /**
   * @param {typeof example} parts
   * @param {string} maxTokens
   */
  function show(parts, maxTokens) {
    example = parts;
    const { earlier, last, beside } = parts;
    message.label.textContent = last.role === "user" ? "Message" : `Message (${last.role})`;
    length.value = maxTokens;
    const given = Object.entries(beside).flatMap(([name, value]) => (value ? rowsOf(name, value) : []));
    fill(turns, ...given, ...earlier.flatMap(({ role, content, tool_calls }) => rowsOf(role, content, tool_calls)));
  }

  return {
    sections: [element("section", { class: "texts" }, head, system.element, turns, message.element, limit)],
    read() {
      const maxTokens = length.valueAsNumber;
      if (!Number.isInteger(maxTokens) || maxTokens < 1) throw new Error("Give the reply a length of 1 or more.");
      const { opening, earlier, last, beside } = example;
      const rules = system.field.read();
      const first = rules ? [edited(opening ?? { role: "system" }, rules)] : [];
      return { messages: [...first, ...earlier, edited(last, message.field.read())], maxTokens, ...beside };
    },
    write({ messages, maxTokens, ...beside }) {
      const hasSystem = messages.length > 1 && messages[0].role === "system" && messages[0].content !== "";
      const [opening, last] = [hasSystem ? messages[0] : null, messages[messages.length - 1]];
      system.field.write(shown(opening?.content));
      message.field.write(shown(last.content));
      show({ opening, earlier: messages.slice(Number(hasSystem), -1), last, beside }, String(maxTokens));
    },
    snapshot: () =>
      snapshotOf([system.field, message.field, { snapshot: () => show.bind(null, example, length.value) }]),
    fitTo() {},
  };
}
