/** The form that describes a new tool, field by field or as a pasted definition. */

import { parseJson, pretty } from "../../lib/tabship.js";
import { element, fill, setText } from "../../ui/dom.js";
import { messageOf } from "../../ui/format.js";
import { createModelButton } from "../../ui/model-button.js";
import { bindFormKeys, button, modeSwitch, sectionHead } from "../../ui/widgets/controls.js";
import { dropdown, labelled } from "../../ui/widgets/fields.js";
import { hintLine } from "../../ui/widgets/layout.js";
import { firstRepeat } from "../decision/question-draft.js";

/** @type {Readonly<Record<string, object>>} */
const KINDS = Object.freeze({
  Text: { type: "string" },
  "Quoted text": { type: "string", format: "quoted" },
  Path: { type: "string", format: "path" },
  URL: { type: "string", format: "url" },
  Number: { type: "number" },
  Integer: { type: "integer" },
  "Yes / no": { type: "boolean" },
});

const TOWER_NOTE =
  "No retraining: the tool tower, fetched when you first add a tool, turns these words into its vector.";

/**
 * @param {import("../../ui/model-host.js").ModelHost} host
 * @param {(definition: unknown) => Promise<void>} onAdd Its error, if it throws one, is shown.
 * @param {() => void} onCancel
 */
export function createToolForm(host, onAdd, onCancel) {
  let mode = "form";
  /** Until the JSON is typed in, it follows the fields. */
  let jsonTyped = false;
  /** @type {ReturnType<typeof argumentRow>[]} */
  let rows = [];

  const name = element("input", { id: "tool-name", class: "code", placeholder: "book_table", autocapitalize: "off" });
  const description = element("input", {
    id: "tool-description",
    dir: "auto",
    placeholder: "Reserve a table at a restaurant",
  });
  const examples = element("textarea", {
    id: "tool-examples",
    rows: 2,
    dir: "auto",
    placeholder: "Book a table for 4",
  });
  const json = element("textarea", { id: "tool-json", class: "code", rows: 8 });
  json.addEventListener("input", () => {
    jsonTyped = json.value.trim() !== "";
  });
  const rowList = element("div", { class: "argument-rows" });
  const addRow = button({ class: "button quiet add" }, "Add argument", () => {
    const row = argumentRow(() => {
      showRows(rows.filter((other) => other !== row));
      addRow.focus();
    });
    showRows([...rows, row]);
    row.name.focus();
  });
  const fields = element(
    "div",
    { class: "tool-fields" },
    labelled("Name", name),
    labelled("Description", description),
    labelled("Sample requests, one a line (optional)", examples),
    element("div", { role: "group", "aria-label": "Arguments" }, rowList, addRow),
  );
  const pasted = labelled("A definition or a catalogue, in this form, OpenAI's or MCP's", json);
  const modes = modeSwitch("Tool format", { form: "Form", json: "JSON" }, (wanted) => {
    if (wanted === "json" && !jsonTyped) json.value = pretty(fromFields());
    showMode(wanted);
  });
  const problem = element("p", { id: "tool-problem", class: "problem", role: "alert" });
  const submit = createModelButton(host, { id: "submit-tool", action: "Add", busy: "Adding…" }, async () => {
    setText(problem, "");
    try {
      await onAdd(read());
      clear();
    } catch (error) {
      setText(problem, messageOf(error));
    }
  });

  /** @param {typeof rows} newRows */
  function showRows(newRows) {
    rows = newRows;
    fill(rowList, ...rows.map((row) => row.element));
  }

  /** @param {"form" | "json"} newMode */
  function showMode(newMode) {
    mode = newMode;
    modes.show(newMode);
    fields.hidden = mode !== "form";
    pasted.hidden = mode !== "json";
  }

  function clear() {
    for (const field of [name, description, examples, json]) field.value = "";
    jsonTyped = false;
    showRows([]);
  }

  const namedArguments = () => rows.map((row) => row.read()).filter((argument) => argument.name !== "");

  function fromFields() {
    const args = namedArguments();
    return {
      name: name.value.trim(),
      description: description.value.trim(),
      schema: {
        type: "object",
        properties: Object.fromEntries(args.map((argument) => [argument.name, argument.schema])),
        required: args.filter((argument) => argument.required).map((argument) => argument.name),
      },
      examples: examples.value
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean),
    };
  }

  function read() {
    if (mode === "json") {
      // The library's parser says where a mistake is, which not every browser's does.
      parseJson(json.value);
      return JSON.parse(json.value);
    }
    if (name.value.trim() === "") throw new Error("Give the tool a name.");
    const twin = firstRepeat(namedArguments().map((argument) => argument.name));
    if (twin) throw new Error(`Two arguments are named “${twin}”. Rename one of them.`);
    return fromFields();
  }

  const root = element(
    "div",
    { id: "tool-form", class: "tool-form", role: "group", "aria-labelledby": "tool-form-heading" },
    sectionHead(element("h3", { id: "tool-form-heading" }, "New tool"), modes.element),
    fields,
    pasted,
    problem,
    element("div", { class: "actions row" }, submit.element, button({ class: "button quiet" }, "Cancel", onCancel)),
    hintLine(TOWER_NOTE),
  );
  bindFormKeys(root, submit.press, onCancel);
  showMode("form");

  return { element: root, focus: () => (mode === "form" ? name : json).focus() };
}

/** @param {() => void} onRemove */
function argumentRow(onRemove) {
  const name = element("input", {
    class: "code",
    "aria-label": "Argument name",
    placeholder: "guests",
    autocapitalize: "off",
  });
  const kind = dropdown({ "aria-label": "Argument type" }, Object.keys(KINDS));
  const required = element("input", { type: "checkbox", checked: true });
  return {
    element: element(
      "div",
      { class: "argument-row row" },
      name,
      kind,
      element("label", { class: "hint" }, required, "Required"),
      button({ class: "remove", "aria-label": "Remove argument" }, "×", onRemove),
    ),
    name,
    read: () => ({ name: name.value.trim(), schema: KINDS[kind.value], required: required.checked }),
  };
}
