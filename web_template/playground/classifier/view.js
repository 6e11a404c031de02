/** The playground for classifiers: a text or a pair on one side, its labels on the other. */

import { parseJson, pretty } from "../../lib/tabship.js";
import { reportOf as reportOfAnswers } from "../decision/report.js";
import { createRequestView } from "../workbench/request-view.js";
import { createEditor } from "./editor.js";
import { reportOf as reportOfLabels } from "./report.js";

/** @import { Task } from "../workbench/request-view.js" */
/** @import { Answers, Classification, Meta, Request, Result } from "./types.js" */

const DECIDE_USAGE = `const { answers } = await model.decide("I was charged twice.", {
  billing: { type: "noul", instructions: "This is about money." },
});
console.log(answers.billing.noul); // the probability of yes`;

/** @param {Meta} meta */
function usage({ nli, pairs, problem }) {
  if (nli) return DECIDE_USAGE;
  const input = pairs ? '["Is it open?", "We open at nine."]' : '"I was charged twice."';
  const fields = problem === "regression" ? "scores" : "label, scores";
  return `const input = ${input};\nconst { ${fields} } = await model.classify(input);\nconsole.log(${fields});`;
}

/** @param {{name: string, state_json: string, questions_json: string, result: Result}} example */
function recordingOf({ name, state_json, questions_json, result }) {
  return { name, request: { state: parseJson(state_json), questions: parseJson(questions_json) }, result };
}

/** @type {Task<Request, Result>} */
const CLASSIFYING = {
  name: "classifier",
  heading: "Result",
  usage,
  createEditor,
  recordings: (examples) => examples.map(recordingOf),
  keyOf: ({ state, questions }) => pretty([state, questions]),
  validate({ questions }) {
    if (questions?.size === 0) throw new Error("Add a question first.");
  },
  compute: (model, { state, questions }) => (questions ? model.decide(state, questions) : model.classify(state)),
  reportOf({ questions }, result, recorded, meta) {
    /** @typedef {[Answers & Classification, (Answers & Classification) | undefined]} OfEitherKind */
    const [ours, theirs] = /** @type {OfEitherKind} */ ([result, recorded]);
    return questions ? reportOfAnswers({ questions }, ours, theirs) : reportOfLabels(ours, theirs, meta);
  },
};

/** @param {import("../../ui/model-host.js").ModelHost} host */
export const createView = (host) => createRequestView(host, CLASSIFYING);
