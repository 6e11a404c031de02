/** The playground for decision models: examples and editors on one side, answers on the other. */

import { parseJson, pretty } from "../../lib/tabship.js";
import { element } from "../dom.js";
import { createExamplePicker, fetchExamples } from "../workbench/example-picker.js";
import { createOutputPanel } from "../workbench/output-panel.js";
import { createQuestionsEditor } from "./questions-editor.js";
import { reportOf } from "./report.js";
import { createSettingsEditor } from "./settings-editor.js";
import { createStateEditor } from "./state-editor.js";

/** @import { Example, Request } from "./types.js" */

const USAGE = `const { answers } = await model.decide("I was charged twice.", {
  refund: { type: "noul", instructions: "Is a refund due?" },
});
console.log(answers.refund.noul); // the probability of yes`;

/**
 * @param {import("../model-host.js").ModelHost} host
 * @returns {import("../main.js").View}
 */
export function createView(host) {
  let modelName = "";
  /** @type {Example[]} */
  let examples = [];
  /** What the answers on show were computed for. */
  let answered = { modelName, key: "" };
  /** Whether the editors hold the person's edits rather than an example. */
  let editing = false;
  /** @type {(() => void)[]} */
  let savedEdits = [];

  const state = createStateEditor(edited);
  const questions = createQuestionsEditor(edited);
  const settings = createSettingsEditor(edited);
  const picker = createExamplePicker(pick);
  const output = createOutputPanel(host, "Answers", run);

  /** @returns {Request} */
  function read() {
    return { state: state.read(), questions: questions.read(), ...settings.read() };
  }

  function checkStaleness() {
    let key = null;
    try {
      key = keyOf(read());
    } catch {
      // Inputs that cannot be read are certainly not the ones that were answered.
    }
    if (answered.modelName !== modelName) output.markStale(`these answers are from ${answered.modelName}`);
    else output.markStale(key === answered.key ? "" : "the inputs have changed");
  }

  function edited() {
    editing = true;
    picker.selectEdits();
    checkStaleness();
  }

  /** @param {Example | null} example */
  function pick(example) {
    if (editing) savedEdits = [state, questions, settings].map((editor) => editor.snapshot());
    editing = example === null;
    output.clearError();
    if (example) {
      const request = requestOf(example);
      state.write(request.state);
      questions.write(request.questions);
      settings.write(request);
      output.showRecorded(reportOf(request, example.result));
      answered = { modelName, key: keyOf(request) };
    } else {
      for (const restore of savedEdits) restore();
    }
    checkStaleness();
  }

  async function run() {
    // Read first, so that a typing mistake is reported before a download rather than after it.
    const request = read();
    if (request.questions.size === 0) throw new Error("Add a question first.");
    await host.use(async (model) => {
      const options = { minConfidence: request.minConfidence };
      const startedMs = performance.now();
      const result = await model[request.scan ? "decideLong" : "decide"](request.state, request.questions, options);
      const elapsedMs = performance.now() - startedMs;
      const key = keyOf(request);
      const recorded = examples.find((example) => keyOf(requestOf(example)) === key)?.result;
      output.showLive(reportOf(request, result, recorded), model.info, elapsedMs);
      answered = { modelName, key };
      checkStaleness();
    });
  }

  const inputs = element("div", { class: "panel inputs" }, state.element, questions.element, settings.element);

  return {
    element: element("div", { class: "workbench" }, picker.element, inputs, output.element),
    usage: USAGE,
    run: output.run,
    async showModel(description) {
      examples = await fetchExamples(description.examplesUrl);
      modelName = description.name;
      settings.setFitted(description.meta.min_confidence ?? null);
      picker.offer(examples);
      if (editing) checkStaleness();
      else pick(examples[0]);
    },
  };
}

/**
 * @param {Example} example
 * @returns {Request}
 */
function requestOf(example) {
  return {
    state: parseJson(example.state_json),
    questions: parseJson(example.questions_json),
    minConfidence: example.min_confidence,
    scan: false,
  };
}

/**
 * Two requests have the same key when the model would read them alike, whichever editor mode they came from.
 * @param {Request} request
 */
function keyOf({ state, questions, minConfidence, scan }) {
  return JSON.stringify([pretty(state), pretty(questions), minConfidence, scan]);
}
