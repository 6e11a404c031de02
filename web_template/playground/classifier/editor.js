/** The editor for one text or a pair, and also for a reranker's passages or an entailment model's questions. */

import { parseJson } from "../../lib/tabship.js";
import { element, setText } from "../../ui/dom.js";
import { modeSwitch, sectionHead } from "../../ui/widgets/controls.js";
import { createLabelledField } from "../../ui/widgets/fields.js";
import { hintLine } from "../../ui/widgets/layout.js";
import { createQuestionsEditor } from "../decision/questions-editor.js";
import { createStateEditor } from "../decision/state-editor.js";
import { createPassageList } from "../workbench/passage-list.js";
import { snapshotOf } from "../workbench/request-view.js";

/** @import { Meta, Request } from "./types.js" */
/** @typedef {"single" | "pair" | "passages" | "questions"} Mode */

const FIRST_QUESTIONS = '{"question_1": {"type": "noul", "instructions": "The writer is satisfied."}}';
const METHOD =
  "The model tests whether a statement follows from the state. Write a yes/no question as that statement. " +
  "In any other, {} marks where each option goes.";

/** @type {import("../workbench/request-view.js").CreateEditor<Request>} */
export function createEditor(onEdit) {
  /** @type {Mode} */
  let mode = "single";
  /** @type {Mode[]} */
  let lacked = ["passages", "questions"];

  const first = createLabelledField({ id: "text", rows: 5 }, onEdit);
  const second = createLabelledField({ id: "text-pair", rows: 5 }, onEdit);
  const passages = createPassageList(onEdit);
  const list = element("div", {}, ...passages.elements);
  const state = createStateEditor(onEdit);
  const questions = createQuestionsEditor(onEdit);
  const modes = modeSwitch(
    "Input",
    { single: "One text", pair: "Pair", passages: "Passages", questions: "Questions" },
    (wanted) => {
      if (wanted === mode) return;
      carryText(wanted);
      show(wanted);
      onEdit();
    },
  );
  const head = sectionHead(element("h2", {}, "Input"), modes.element);
  const method = hintLine(METHOD);
  const texts = element("section", { class: "texts" }, head, first.element, second.element, list, method);
  state.write("");
  questions.write(parseJson(FIRST_QUESTIONS));

  /**
   * The premise and the state are one text to the person, as long as the state is prose.
   * @param {Mode} wanted
   */
  function carryText(wanted) {
    if (state.prose() === null) return;
    if (wanted === "questions") state.write(first.field.read());
    else if (mode === "questions") first.field.write(state.prose() ?? "");
  }

  /** @param {Mode} wanted One that this model lacks gives way to a single text. */
  function show(wanted) {
    mode = lacked.includes(wanted) ? "single" : wanted;
    modes.show(mode, lacked);
    list.hidden = mode !== "passages";
    first.element.hidden = mode === "questions";
    second.element.hidden = mode !== "pair";
    for (const node of [method, state.element, questions.element]) node.hidden = mode !== "questions";
    const [firstName, secondName] = lacked.includes("questions")
      ? ["First text", "Second text"]
      : ["Premise", "Hypothesis"];
    setText(first.label, mode === "pair" ? firstName : mode === "passages" ? "Query" : "Text");
    setText(second.label, secondName);
  }

  return {
    sections: [texts, state.element, questions.element],
    read() {
      if (mode === "questions") return { state: state.read(), questions: questions.read() };
      const text = first.field.read();
      if (mode === "passages") return { state: [text, passages.read().filter((each) => each.trim())], questions: null };
      return { state: mode === "pair" ? [text, second.field.read()] : text, questions: null };
    },
    write(request) {
      if (request.questions) {
        state.write(request.state);
        questions.write(request.questions);
        return show("questions");
      }
      const [text, pair] = [request.state].flat();
      first.field.write(text);
      state.write(text);
      const isList = Array.isArray(pair);
      second.field.write(isList ? "" : (pair ?? ""));
      passages.write(isList ? pair : [pair ?? ""]);
      show(isList ? "passages" : pair === undefined ? "single" : "pair");
    },
    snapshot: () =>
      snapshotOf([first.field, second.field, passages, state, questions, { snapshot: () => show.bind(null, mode) }]),
    /** @param {Meta} meta */
    fitTo(meta) {
      lacked = /** @type {Mode[]} */ ([meta.labels.length > 1 && "passages", !meta.nli && "questions"].filter(Boolean));
      if (mode === "questions" && !meta.nli) carryText("single");
      show(mode);
    },
  };
}
