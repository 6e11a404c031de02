/** A view in which one request gives one result: it joins the examples, the editors and the output panel. */

import { element } from "../../ui/dom.js";
import { createExamplePicker, fetchExamples } from "./example-picker.js";
import { createOutputPanel } from "./output-panel.js";

/** @import { Description } from "../../lib/types.js" */
/** @import { Model, ModelHost } from "../../ui/model-host.js" */
/** @import { Report } from "./output-panel.js" */

/**
 * @template Request
 * @typedef {object} Editor
 * @property {HTMLElement[]} sections
 * @property {() => Request} read Throws if what is typed is not a request.
 * @property {(request: Request) => void} write
 * @property {() => () => void} snapshot Gives a function that brings back what is typed now, valid or not.
 * @property {(meta: any) => void} fitTo
 */

/**
 * @template Request
 * @typedef {(onEdit: () => void) => Editor<Request>} CreateEditor
 */

/**
 * @template Request, Result
 * @typedef {{name: string, request: Request, result: Result}} Recording
 */

/**
 * What one family puts in such a view.
 * @template Request, Result
 * @typedef {object} Task
 * @property {string} name The class under which its styles stand.
 * @property {string} heading Of the output panel.
 * @property {(meta: any) => string} usage
 * @property {CreateEditor<Request>} createEditor
 * @property {(examples: any[]) => Recording<Request, Result>[]} recordings From the site's `examples.json`.
 * @property {(request: Request) => string} keyOf The same for two requests that the model would read alike.
 * @property {(request: Request) => void} validate Throws if there is nothing to run.
 * @property {(model: Model, request: Request) => Promise<Result>} compute
 * @property {(request: Request, result: Result, recorded: Result | undefined, meta: any) => Report} reportOf
 * @property {(result: Result) => {usage?: any}[]} [partsOf] The results within one, if it holds several.
 */

/**
 * @template Request, Result
 * @param {ModelHost} host
 * @param {Task<Request, Result>} task
 * @returns {import("../main.js").View}
 */
export function createRequestView(host, task) {
  /** @type {Pick<Description, "name" | "meta">} */
  let shown = { name: "", meta: null };
  /** @type {Recording<Request, Result>[]} */
  let recordings = [];
  /** What the result on show was computed for. */
  let answered = { modelName: "", key: "" };

  const editor = task.createEditor(edited);
  const picker = createExamplePicker(editor.snapshot, pick);
  const output = createOutputPanel(host, task.heading, run);

  /** @type {typeof task.reportOf} */
  function reportOf(request, result, recorded, meta) {
    const report = task.reportOf(request, result, recorded, meta);
    const parts = task.partsOf?.(result) ?? [/** @type {{usage?: any}} */ (result)];
    if (!parts.some(({ usage }) => usage?.other_scripts)) return report;
    const notice = `This model was kept to ${meta.scripts.names.join(", ")} text. It misreads the other scripts here.`;
    return { ...report, body: [element("p", { class: "notice warning" }, notice), ...report.body] };
  }

  function checkStaleness() {
    let key = null;
    try {
      key = task.keyOf(editor.read());
    } catch {
      // Inputs that cannot be read are certainly not the ones that were answered.
    }
    if (answered.modelName !== shown.name) output.markStale(`these answers are from ${answered.modelName}`);
    else output.markStale(key === answered.key ? "" : "the inputs have changed");
  }

  function edited() {
    picker.selectEdits();
    checkStaleness();
  }

  /** @param {Recording<Request, Result> | null} recording */
  function pick(recording) {
    output.clearError();
    if (recording) {
      editor.write(recording.request);
      output.showRecorded(reportOf(recording.request, recording.result, undefined, shown.meta));
      answered = { modelName: shown.name, key: task.keyOf(recording.request) };
    }
    checkStaleness();
  }

  async function run() {
    // Read first, so that a typing mistake is reported before a download rather than after it.
    const request = editor.read();
    task.validate(request);
    await host.use(async (model) => {
      const startedMs = performance.now();
      const result = await task.compute(model, request);
      const elapsedMs = performance.now() - startedMs;
      const key = task.keyOf(request);
      const recorded = recordings.find((recording) => task.keyOf(recording.request) === key)?.result;
      output.showLive(reportOf(request, result, recorded, model.meta), model.info, elapsedMs);
      answered = { modelName: model.info.name, key };
      checkStaleness();
    });
  }

  const inputs = element("div", { class: "panel inputs" }, ...editor.sections);

  return {
    element: element("div", { class: `workbench columns ${task.name}` }, picker.element, inputs, output.element),
    get usage() {
      return task.usage(shown.meta);
    },
    run: output.run,
    async showModel(description) {
      recordings = task.recordings(await fetchExamples(description.examplesUrl));
      shown = description;
      editor.fitTo(description.meta);
      picker.offer(recordings);
    },
  };
}

/**
 * One snapshot of several editors.
 * @param {{snapshot: () => () => void}[]} editors
 */
export function snapshotOf(editors) {
  const restorers = editors.map((editor) => editor.snapshot());
  return () => {
    for (const restore of restorers) restore();
  };
}
