/** The playground for classifiers: a text or a pair on one side, its labels on the other. */

import { parseJson, pretty } from "../../lib/tabship.js";
import { reportOf as reportOfAnswers } from "../decision/report.js";
import { checkQuestions } from "../workbench/question-check.js";
import { createRequestView } from "../workbench/request-view.js";
import { createEditor } from "./editor.js";
import { reportOf as reportOfRanking } from "./ranking-report.js";
import { reportOf as reportOfLabels } from "./report.js";

/** @import { Task } from "../workbench/request-view.js" */
/** @import { Answers, Classification, Meta, Ranking, Request, Result } from "./types.js" */

const DECIDE_USAGE = `const { answers } = await model.decide("I was charged twice.", {
  billing: { type: "noul", instructions: "This is about money." },
});
console.log(answers.billing.noul); // the probability of yes`;

const RANK_USAGE = `const passages = ["We are closed on Sundays.", "We open at nine."];
const [best] = await model.rank("When do you open?", passages);
console.log(passages[best.index], best.score);`;

/** @param {Request} request */
const passagesOf = ({ state, questions }) => (!questions && Array.isArray(state[1]) ? state[1] : null);

/** @param {Meta} meta */
function usage({ nli, pairs, problem, labels }) {
  if (pairs && labels.length === 1) return RANK_USAGE;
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
  validate(request) {
    if (request.questions) checkQuestions(request.questions);
    if (passagesOf(request)?.length === 0) throw new Error("Add a passage first.");
  },
  async compute(model, request) {
    const [{ state, questions }, passages] = [request, passagesOf(request)];
    if (!passages) return questions ? model.decide(state, questions) : model.classify(state);
    const ranking = await model.rank(state[0], passages);
    return { ranking, usage: ranking.usage };
  },
  reportOf(request, result, recorded, meta) {
    /** @typedef {Answers & Classification & Ranking} OfAnyKind */
    const [ours, theirs] = /** @type {[OfAnyKind, OfAnyKind | undefined]} */ ([result, recorded]);
    const [{ questions }, passages] = [request, passagesOf(request)];
    if (passages) return reportOfRanking(passages, ours, theirs, meta);
    return questions ? reportOfAnswers({ questions }, ours, theirs) : reportOfLabels(ours, theirs, meta);
  },
};

/** @param {import("../../ui/model-host.js").ModelHost} host */
export const createView = (host) => createRequestView(host, CLASSIFYING);
