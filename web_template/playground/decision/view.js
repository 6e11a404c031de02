/** The playground for decision models: examples and editors on one side, answers on the other. */

import { parseJson, pretty } from "../../lib/tabship.js";
import { checkQuestions } from "../workbench/question-check.js";
import { createRequestView, snapshotOf } from "../workbench/request-view.js";
import { createQuestionsEditor } from "./questions-editor.js";
import { reportOf } from "./report.js";
import { createSettingsEditor } from "./settings-editor.js";
import { createStateEditor } from "./state-editor.js";

/** @import { CreateEditor, Task } from "../workbench/request-view.js" */
/** @import { Example, Request, Result } from "./types.js" */

const USAGE = `const { answers } = await model.decide("I was charged twice.", {
  refund: { type: "noul", instructions: "Is a refund due?" },
});
console.log(answers.refund.noul); // the probability of yes`;

/** @type {CreateEditor<Request>} */
function createEditor(onEdit) {
  const state = createStateEditor(onEdit);
  const questions = createQuestionsEditor(onEdit);
  const settings = createSettingsEditor(onEdit);
  return {
    sections: [state.element, questions.element, settings.element],
    read: () => ({ state: state.read(), questions: questions.read(), ...settings.read() }),
    write(request) {
      state.write(request.state);
      questions.write(request.questions);
      settings.write(request);
    },
    snapshot: () => snapshotOf([state, questions, settings]),
    fitTo: (meta) => settings.setFitted(meta.min_confidence ?? null),
  };
}

/** @param {Example} example */
function recordingOf({ name, state_json, questions_json, min_confidence, result }) {
  const [state, questions] = [state_json, questions_json].map(parseJson);
  return { name, request: { state, questions, minConfidence: min_confidence, scan: false }, result };
}

/** @type {Task<Request, Result>} */
const DECIDING = {
  name: "decision",
  heading: "Answers",
  usage: () => USAGE,
  createEditor,
  recordings: (examples) => examples.map(recordingOf),
  keyOf: ({ state, questions, minConfidence, scan }) =>
    JSON.stringify([pretty(state), pretty(questions), minConfidence, scan]),
  validate: ({ questions }) => checkQuestions(questions),
  compute: (model, { state, questions, minConfidence, scan }) =>
    model[scan ? "decideLong" : "decide"](state, questions, { minConfidence }),
  reportOf,
};

/** @param {import("../../ui/model-host.js").ModelHost} host */
export const createView = (host) => createRequestView(host, DECIDING);
