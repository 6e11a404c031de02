/** The playground for extractive questions: a question and its context on one side, the answer on the other. */

import { inUnits, unitsOf } from "../../lib/families/text/windows.js";
import { element } from "../../ui/dom.js";
import { difference, percent, tokenCount } from "../../ui/format.js";
import { answerHead } from "../decision/answer-card.js";
import { fieldsEditor } from "../workbench/fields-editor.js";
import { markedText } from "../workbench/marked-text.js";
import { createRequestView } from "../workbench/request-view.js";

/** @typedef {Awaited<ReturnType<import("../../ui/model-host.js").Model["answer"]>>} Result */

const USAGE = `const context = "The shop opens at nine.";
const { answer, score } = await model.answer("When does it open?", context);
console.log(answer, score);`;
const SHOWN_AROUND = 400;

/** @type {(live: Result, recorded: Result) => {agrees: boolean, text: string}} */
function matchOf(live, recorded) {
  const agrees = live.start === recorded.start && live.end === recorded.end;
  const same = `matches PyTorch's recording; Δp ${difference(Math.abs(live.score - recorded.score))}`;
  return { agrees, text: `The answer ${agrees ? same : "differs from PyTorch's recording"}.` };
}

/** @type {(context: string, answer: Result) => HTMLElement} */
function inItsPlace(context, { start, end }) {
  const before =
    start > SHOWN_AROUND ? context.slice(start - SHOWN_AROUND, start).replace(/^\S*/, "…") : context.slice(0, start);
  const rest = context.slice(end, end + SHOWN_AROUND);
  const after = end + SHOWN_AROUND < context.length ? rest.replace(/\S*$/, "…") : rest;
  return markedText(before + context.slice(start, end) + after, [
    { start: before.length, end: before.length + end - start },
  ]);
}

/** @type {import("../workbench/request-view.js").Task<string[], Result>} */
const ANSWERING = {
  name: "extractor",
  heading: "Answer",
  usage: () => USAGE,
  createEditor: fieldsEditor([
    { id: "question", title: "Question", hint: "", rows: 2 },
    { id: "context", title: "Context", hint: "The answer is a span of this", rows: 8 },
  ]),
  recordings: (examples) =>
    examples.map(({ name, state_json, result }) => {
      const request = JSON.parse(state_json);
      return { name, request, result: inUnits(result, unitsOf(request[1])) };
    }),
  keyOf: (request) => JSON.stringify(request),
  validate(request) {
    if (request.some((text) => text.trim() === "")) throw new Error("Write a question and its context first.");
  },
  compute: (model, [question, context]) => model.answer(question, context),
  reportOf([, context], result, recorded) {
    const head = answerHead(
      `Score ${percent(Math.min(result.score, 1))}`,
      result.answer || "The context has no answer",
    );
    return {
      size: tokenCount(result.usage),
      body: [element("article", { class: "answer" }, head, result.answer ? inItsPlace(context, result) : null)],
      match: recorded && matchOf(result, recorded),
    };
  },
};

/** @param {import("../../ui/model-host.js").ModelHost} host */
export const createView = (host) => createRequestView(host, ANSWERING);
