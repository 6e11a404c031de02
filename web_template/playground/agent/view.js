/** The playground for tool agents: a prompt and the tools on one side, the plan on the other. */

import { element } from "../../ui/dom.js";
import { createExamplePicker, fetchExamples } from "../workbench/example-picker.js";
import { createOutputPanel } from "../workbench/output-panel.js";
import { createPromptEditor, DEFAULT_STEPS } from "./prompt-editor.js";
import { reportOf } from "./report.js";
import { createResultEditor } from "./result-editor.js";
import { createToolsPanel } from "./tools-panel.js";

/** @import { Example, Plan, Request, TypedResults } from "./types.js" */

const USAGE = `const { tool, arguments: args, missing } = await model.dispatch(prompt);

const { steps, stop } = await model.plan(prompt, {
  execute: (step) => myTools[step.tool](step.arguments), // returns text
});`;

/**
 * @param {import("../../ui/model-host.js").ModelHost} host
 * @returns {import("../main.js").View}
 */
export function createView(host) {
  let modelName = "";
  /** @type {Example[]} */
  let examples = [];
  /** What the plan on show was computed for. */
  let planned = { modelName, prompt: "", maxSteps: DEFAULT_STEPS, toolsKey: "" };
  /** @type {{request: Request, typed: TypedResults} | null} */
  let replanning = null;

  const prompt = createPromptEditor(edited);
  const tools = createToolsPanel(host, checkStaleness, trySample);
  const picker = createExamplePicker(() => prompt.write.bind(null, prompt.read()), pick);
  const results = createResultEditor(host, replan);
  const output = createOutputPanel(host, "Plan", run);

  function checkStaleness() {
    const { prompt: text, maxSteps } = prompt.read();
    if (planned.modelName !== modelName) output.markStale(`this plan is from ${planned.modelName}`);
    else if (planned.prompt !== text) output.markStale("the prompt has changed");
    else if (planned.maxSteps !== maxSteps) output.markStale("the limit on steps has changed");
    else output.markStale(planned.toolsKey === tools.catalogue().key ? "" : "the tools have changed");
  }

  function edited() {
    picker.selectEdits();
    checkStaleness();
  }

  /** @param {string} sample */
  function trySample(sample) {
    prompt.write({ ...prompt.read(), prompt: sample });
    edited();
    prompt.focus();
    // A download starts only from a button that says so.
    if (host.model) output.run();
  }

  /** @param {Example | null} example */
  function pick(example) {
    output.clearError();
    if (example) {
      const request = requestOf(example);
      prompt.write(request);
      results.reset(new Map());
      output.showRecorded(reportOf(request.prompt, recordedPlan(example), results));
      planned = { ...request, modelName, toolsKey: "" };
    }
    checkStaleness();
  }

  /**
   * Goes through the Run button, so that it shows the progress and any error.
   * @param {TypedResults} typed
   * @param {number} index Of the step whose result was changed.
   */
  async function replan(typed, index) {
    replanning = { request: { prompt: planned.prompt, maxSteps: prompt.read().maxSteps }, typed };
    await output.run();
    replanning = null;
    if (document.activeElement === document.body) results.focus(index);
  }

  async function run() {
    // Checked first, so that a prompt that cannot run is reported before a download rather than after it.
    if (!replanning) prompt.validate();
    const request = replanning?.request ?? prompt.read();
    const typed = replanning?.typed ?? (request.prompt === planned.prompt ? results.read() : new Map());
    await host.use(async (model) => {
      const catalogue = tools.catalogue();
      const toolsKey = catalogue.key;
      await catalogue.applyTo(model);
      /** @type {TypedResults} */
      const used = new Map();
      const startedMs = performance.now();
      const plan = await model.plan(request.prompt, {
        maxSteps: request.maxSteps,
        execute(step, index) {
          const result = typed.get(index);
          if (result?.call === step.call) used.set(index, result);
          return used.get(index)?.text;
        },
      });
      const elapsedMs = performance.now() - startedMs;
      const asRecorded = toolsKey === "" && used.size === 0 && request.maxSteps === DEFAULT_STEPS;
      const example = examples.find((one) => asRecorded && requestOf(one).prompt === request.prompt);
      results.reset(used);
      output.showLive(reportOf(request.prompt, plan, results, example && recordedPlan(example)), model.info, elapsedMs);
      planned = { ...request, modelName, toolsKey };
      checkStaleness();
    });
  }

  const inputs = element("div", { class: "panel inputs" }, prompt.element);
  return {
    // The plan comes before the tools, so that on a phone or by keyboard a long catalogue is not in the way of Run.
    element: element(
      "div",
      { class: "workbench columns agent" },
      picker.element,
      inputs,
      output.element,
      tools.element,
    ),
    usage: USAGE,
    run: output.run,
    async showModel(description) {
      examples = await fetchExamples(description.examplesUrl);
      modelName = description.name;
      prompt.fitTo(description.meta);
      tools.showModel(description);
      picker.offer(examples);
    },
  };
}

/**
 * @param {Example} example
 * @returns {Request}
 */
function requestOf(example) {
  return { prompt: JSON.parse(example.state_json), maxSteps: DEFAULT_STEPS };
}

/**
 * A recording keeps the step that ended the plan only when that was its first.
 * @param {Example} example
 * @returns {Plan}
 */
function recordedPlan({ result }) {
  return { steps: result.plan, stop: result.stop, last: result.plan.length === 0 ? result : null };
}
