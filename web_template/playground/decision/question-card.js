/** The form for one question. It edits its draft in place. */

import { element, fill, setText } from "../../ui/dom.js";
import { count } from "../../ui/format.js";
import { button } from "../../ui/widgets/controls.js";
import { dropdown } from "../../ui/widgets/fields.js";
import { hintLine } from "../../ui/widgets/layout.js";
import { optionsOf, textOf } from "./question-draft.js";

/** @import { Draft, Option, QuestionType } from "./question-draft.js" */

const FORM_KEYS = ["type", "instructions", "criteria"];

/**
 * @param {Draft} draft
 * @param {() => void} onEdit
 * @param {() => void} onRemove
 */
export function questionCard(draft, onEdit, onRemove) {
  const id = element("input", { class: "code", dir: "auto", "aria-label": "Question id" });
  const remove = button({ class: "remove" }, "×", onRemove);
  const head = element("div", { class: "question-head" }, id, remove);
  const card = element("div", { class: "question", role: "group" }, head);
  const showName = () => {
    card.ariaLabel = `Question ${draft.id}`;
    remove.ariaLabel = `Remove question ${draft.id}`;
  };
  id.value = draft.id;
  id.addEventListener("input", () => {
    draft.id = id.value;
    showName();
    onEdit();
  });
  showName();
  if (draft.type === null) {
    card.append(hintLine("The form cannot show this question. Edit it in the JSON view."));
    return card;
  }

  const changed = () => {
    draft.edited = true;
    onEdit();
  };
  const options = optionList(draft, changed);
  const types = Object.entries({ choice: "Choice", score: "Score", noul: "Yes / no" });
  const type = dropdown({ "aria-label": "Question type" }, types, (value) => {
    draft.type = /** @type {QuestionType} */ (value);
    options.show();
    options.element.open = true;
    changed();
  });
  type.value = draft.type;
  id.after(type);

  const instructions = valueField(draft.instructions, "Instructions", "What should the model decide?", (text) => {
    draft.instructions = text;
    changed();
  });
  card.append(instructions, options.element);
  const others = [...draft.source.keys()].filter((key) => !FORM_KEYS.includes(key));
  if (others.length > 0) card.append(hintLine(`Also set in the JSON view: ${others.join(", ")}`));
  return card;
}

/**
 * @param {Draft} draft
 * @param {() => void} onEdit
 */
function optionList(draft, onEdit) {
  const summary = element("span");
  const rows = element("div", { class: "options" });
  const add = button({ class: "button quiet add" }, "", () => {
    optionsOf(draft).push(draft.type === "score" ? { label: null, description: "" } : { label: "", description: null });
    show();
    rows.lastElementChild?.querySelector("textarea")?.focus();
    onEdit();
  });

  function showSummary() {
    const options = optionsOf(draft);
    const names = options.map(({ label, description }) => textOf(label ?? description)).filter(Boolean);
    const amount = count(options.length, draft.type === "score" ? "level" : "option");
    const listing = names.length > 0 ? `${amount}: ${names.join(", ")}` : amount;
    setText(summary, draft.type === "noul" ? "What yes and no mean (optional)" : listing);
  }

  /**
   * @param {Option} option
   * @param {number} index
   */
  function row(option, index) {
    /** @type {(key: "label" | "description", name: string, placeholder: string) => HTMLElement} */
    const field = (key, name, placeholder) =>
      valueField(option[key], name, placeholder, (text) => {
        option[key] = text;
        showSummary();
        onEdit();
      });
    /** @param {string} name */
    const remove = (name) =>
      button({ class: "remove", "aria-label": `Remove ${name}` }, "×", () => {
        optionsOf(draft).splice(index, 1);
        show();
        add.focus();
        onEdit();
      });
    /** @param {Node[]} cells */
    const line = (...cells) => element("div", { class: `option ${draft.type}` }, ...cells);
    /** @param {string} text */
    const marker = (text) => element("span", { class: "hint", "aria-hidden": "true" }, text);

    if (draft.type === "noul") {
      const side = option.label === "true" ? "Yes" : "No";
      const usual = option.label === "true" ? "yes, the statement holds" : "no, the statement does not hold";
      return line(marker(side), field("description", `Meaning of ${side}`, usual));
    }
    if (draft.type === "score") {
      const placeholder = index === 0 ? "The lowest level" : "The next level up";
      return line(marker(String(index)), field("description", `Level ${index}`, placeholder), remove(`level ${index}`));
    }
    return line(
      field("label", `Label of option ${index + 1}`, "Label"),
      field("description", `Description of option ${index + 1}`, "Description (optional)"),
      remove(`option ${index + 1}`),
    );
  }

  function show() {
    fill(rows, ...optionsOf(draft).map(row));
    add.hidden = draft.type === "noul";
    setText(add, draft.type === "score" ? "Add level" : "Add option");
    showSummary();
  }

  show();
  return { element: element("details", {}, element("summary", {}, summary), rows, add), show };
}

/**
 * A value that is not a string is shown but locked, since typing would turn it into one.
 * @param {unknown} value
 * @param {string} name
 * @param {string} placeholder
 * @param {(text: string) => void} onInput
 */
function valueField(value, name, placeholder, onInput) {
  const locked = typeof (value ?? "") !== "string";
  const field = element("textarea", {
    rows: 1,
    dir: "auto",
    placeholder,
    "aria-label": name,
    readonly: locked,
    title: locked && "This value is not text. Edit it in the JSON view.",
  });
  field.value = textOf(value);
  field.addEventListener("input", () => onInput(field.value));
  return field;
}
