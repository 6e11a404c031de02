/** The editor for the questions: a form, and a JSON view of the same thing. */

import { parseJson, pretty } from "../../lib/tabship.js";
import { element, fill, setText } from "../../ui/dom.js";
import { messageOf } from "../../ui/format.js";
import { button, editorHead, modeSwitch, showProblemOf } from "../../ui/widgets/controls.js";
import { questionCard } from "./question-card.js";
import { blankDraft, toDraft, toQuestions } from "./question-draft.js";

/** @import { Draft } from "./question-draft.js" */
/** @typedef {"form" | "json"} Mode */

/** @param {() => void} onEdit */
export function createQuestionsEditor(onEdit) {
  /** @type {Mode} */
  let mode = "form";
  /** @type {Draft[]} */
  let drafts = [];

  const cards = element("div", { class: "questions" });
  const add = button({ id: "add-question", class: "button quiet add" }, "Add question", () => {
    const draft = blankDraft(drafts);
    drafts.push(draft);
    cards.appendChild(card(draft)).querySelector("textarea")?.focus();
    edited();
  });
  const form = element("div", {}, cards, add);
  const area = element("textarea", {
    id: "questions-json",
    class: "code",
    rows: 16,
    "aria-label": "Questions as JSON",
    "aria-describedby": "questions-problem",
  });
  area.addEventListener("input", edited);
  const problem = element("p", { id: "questions-problem", class: "problem" });
  const refusal = element("p", { class: "problem", role: "alert" });
  const modes = modeSwitch("Questions view", { form: "Form", json: "JSON" }, (wanted) => {
    if (wanted === mode) return;
    try {
      write(read(), wanted);
    } catch {
      setText(refusal, "Fix the problem shown below first, so that nothing is lost in the switch.");
    }
  });

  /** @param {Draft} draft */
  function card(draft) {
    const node = questionCard(draft, edited, () => {
      drafts.splice(drafts.indexOf(draft), 1);
      (node.nextElementSibling?.querySelector("input") ?? add).focus();
      node.remove();
      edited();
    });
    return node;
  }

  /**
   * @param {Mode} newMode
   * @param {Draft[]} newDrafts
   * @param {string} json
   */
  function show(newMode, newDrafts, json) {
    mode = newMode;
    drafts = newDrafts;
    area.value = json;
    fill(cards, ...drafts.map(card));
    form.hidden = mode !== "form";
    area.hidden = mode !== "json";
    modes.show(mode);
    validate();
  }

  /**
   * @param {Map<string, any>} questions
   * @param {Mode} [newMode]
   */
  function write(questions, newMode = mode) {
    const newDrafts = [...questions].map(([id, question]) => toDraft(id, question));
    show(newMode, newDrafts, pretty(questions));
  }

  /** @returns {Map<string, any>} */
  function read() {
    if (mode === "form") return toQuestions(drafts);
    try {
      const questions = parseJson(area.value);
      if (questions instanceof Map) return questions;
    } catch (error) {
      throw new Error(`Questions: ${messageOf(error)}`, { cause: error });
    }
    throw new Error("The questions must be a JSON object that maps each id to a question.");
  }

  function validate() {
    setText(refusal, "");
    showProblemOf(read, area, problem);
  }

  function edited() {
    validate();
    onEdit();
  }

  return {
    element: element(
      "section",
      {},
      editorHead("Questions", "What it decides", modes.element),
      refusal,
      form,
      area,
      problem,
    ),
    read,
    write,
    /** Returns a function that brings back what is in the editor now, valid or not. `write` leaves these drafts alone. */
    snapshot: () => show.bind(null, mode, drafts, area.value),
  };
}
