/** The playground for decision models: examples and editors on one side, answers on the other. */

import { parseJson, pretty } from "../../lib/tabship.js";
import { element, setText } from "../dom.js";
import { messageOf } from "../wording.js";
import { createAnswersPanel } from "./answers-panel.js";
import { createExamplePicker } from "./example-picker.js";
import { createQuestionsEditor } from "./questions-editor.js";
import { createRunButton } from "./run-button.js";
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
  const answers = createAnswersPanel();
  const runButton = createRunButton(host, run);
  const runError = element("p", { id: "run-error", class: "notice danger", role: "alert" });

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
    if (answered.modelName !== modelName) answers.markStale(`these answers are from ${answered.modelName}`);
    else answers.markStale(key === answered.key ? "" : "the inputs have changed");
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
    setText(runError, "");
    if (example) {
      const request = requestOf(example);
      state.write(request.state);
      questions.write(request.questions);
      settings.write(request);
      answers.showRecorded(request, example.result);
      answered = { modelName, key: keyOf(request) };
    } else {
      for (const restore of savedEdits) restore();
    }
    checkStaleness();
  }

  async function run() {
    setText(runError, "");
    try {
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
        answers.showLive(request, result, { info: model.info, elapsedMs, recorded });
        answered = { modelName, key };
        checkStaleness();
      });
    } catch (error) {
      setText(runError, messageOf(error));
    }
  }

  const shortcut = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘ Enter" : "Ctrl Enter";
  const head = element(
    "div",
    { class: "section-head" },
    element("h2", { id: "answers-heading" }, "Answers"),
    element("kbd", { "aria-hidden": "true" }, shortcut),
    runButton.element,
  );
  const inputs = element("div", { class: "panel inputs" }, state.element, questions.element, settings.element);
  const output = element("section", { class: "panel output", "aria-labelledby": "answers-heading" }, head, runError);
  output.append(answers.element);
  // The sticky panel needs its own height, to stay scrollable when it is taller than the window.
  new ResizeObserver(() => output.style.setProperty("--height", `${output.offsetHeight}px`)).observe(output);

  return {
    element: element("div", { class: "decision" }, picker.element, inputs, output),
    usage: USAGE,
    run: runButton.press,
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
 * @param {string} url
 * @returns {Promise<Example[]>}
 */
async function fetchExamples(url) {
  try {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    const { examples } = await response.json();
    if (!examples?.length) throw new Error("it lists none");
    return examples;
  } catch (error) {
    throw new Error(`The examples could not be read from ${url} (${messageOf(error)}).`, { cause: error });
  }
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
