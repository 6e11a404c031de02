/** The arguments of a call that waits for a yes, as fields that the person can edit. */

import { element } from "../../../ui/dom.js";
import { dropdown, labelled } from "../../../ui/widgets/fields.js";
import { MAX_ARGUMENT_CHARACTERS } from "../../tools/tool.js";

/** @import { Call, Slot, Tool } from "../../tools/tool.js" */

/**
 * @param {Slot} slot
 * @param {string | undefined} value
 * @param {readonly string[]} suggestions
 */
function slotField({ name, instruction, fixed, kinds }, value, suggestions) {
  const id = `slot-${name}`;
  const attributes = {
    id,
    maxlength: MAX_ARGUMENT_CHARACTERS,
    autocomplete: "off",
    dir: "auto",
  };
  // A long text must be read whole before it is allowed, and a list of suggestions needs a single line.
  const isLong = suggestions.length === 0 && kinds?.some((kind) => ["clause", "result", "topic"].includes(kind));
  const typed = isLong
    ? element("textarea", { ...attributes, rows: 3 })
    : element("input", { ...attributes, list: `${id}.spans` });
  const control = fixed ? dropdown({ id }, [...fixed]) : typed;
  control.value = value ?? (fixed ?? suggestions)[0] ?? "";
  const field = labelled(
    instruction.replace(/^./u, (letter) => letter.toUpperCase()),
    control,
  );
  if (!fixed)
    field.append(element("datalist", { id: `${id}.spans` }, ...suggestions.map((text) => new Option(text, text))));
  return { name, control, element: field };
}

/**
 * @param {Tool} tool
 * @param {Call["args"]} args
 * @param {(slot: Slot) => readonly string[]} [suggest]
 */
export function createCallFields({ id, slots }, args, suggest = () => []) {
  const fields = slots.map((slot) => slotField(slot, args[slot.name], suggest(slot)));
  return {
    element: element("div", { class: "slots" }, ...fields.map((field) => field.element)),
    /** @returns {Call} */
    read: () => ({
      tool: id,
      args: Object.fromEntries(fields.map(({ name, control }) => [name, control.value.trim()])),
    }),
  };
}
