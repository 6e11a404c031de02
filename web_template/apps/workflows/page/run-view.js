/** Runs a case through the selected workflow, and shows its path. */

import { TabshipError } from "../../../lib/errors.js";
import { element, fill, setText } from "../../../ui/dom.js";
import { button, modeSwitch } from "../../../ui/widgets/controls.js";
import { createTextField, labelled } from "../../../ui/widgets/fields.js";
import { columns, emptyNote, panel, stack } from "../../../ui/widgets/layout.js";
import { isSameJson } from "../../shared/fields.js";
import { inspectExchange, notRecordedNote } from "../../shared/page/model-answers.js";
import { requireText, run } from "../running.js";
import { createCaseList } from "./case-list.js";
import { createDiagram, optionsPicture, pathPicture, trafficPicture } from "./diagrams.js";
import { stepList, verdictOf } from "./steps.js";

/** @import { AppContext } from "../../shared/types.js" */
/** @import { Input, Run } from "../types.js" */
/** @import { Session } from "./session.js" */

const MOST_CHARACTERS = 20_000;
const CAPTIONS = Object.freeze({
  path: "Diamonds are questions, boxes are tasks and circles are outcomes. A dashed line is taken when the model is unsure.",
  options: "Each decision on the path with all of its options, sized by probability, and where each would have led.",
  traffic: "How many of this workflow's cases take each line at this threshold.",
});

/**
 * @param {AppContext} context
 * @param {Session} session
 * @param {HTMLElement} slider
 */
export function createRunView(context, session, slider) {
  /** @type {keyof typeof CAPTIONS} */
  let mode = "path";
  /** @type {string | null} Null while the fields hold something that has not been run. */
  let selectedKey = null;
  /** @type {{id: string, isBlank: boolean} | undefined} */
  let opened;
  /** @type {string | undefined} */
  let inspectedId;

  const subject = createTextField({ id: "case-subject", rows: 1 }, edited);
  const text = createTextField({ id: "case-text", rows: 4 }, edited);
  const subjectField = labelled("Subject", subject.element);
  const batch = element("input", { id: "batch", type: "checkbox", checked: true });
  const cases = createCaseList(pick);
  const resume = button({ id: "resume-case", class: "button quiet" }, "Back to what you typed", () => pick(undefined));
  const about = element("p", { class: "hint", dir: "auto" });
  const verdict = element("div", { id: "verdict", role: "status" });
  const diagram = createDiagram("diagram");
  const caption = element("p", { class: "hint" });
  const [steps, exchange] = [element("div"), element("div")];
  const stepsPanel = panel({ id: "steps", title: "Step by step" }, steps, exchange);
  const modes = modeSwitch("Diagram", { path: "Path", options: "Options", traffic: "Traffic" }, (asked) => {
    mode = asked;
    show();
  });
  const runButton = context.modelButton(
    { id: "run", action: "Run", busy: "Running…", check },
    async (models, pressed) => {
      const { workflow, input, batched } = pressed;
      const finished = await run(models, workflow, input, { threshold: session.threshold, batch: batched });
      const key = session.keep(finished);
      // Loading can take minutes, in which the person may have moved on.
      const typed = session.draft("case", workflow.id);
      if (typed.read()?.text === input.text) typed.write(null);
      if (session.workflow.id === workflow.id && isSameJson(readInput(), input)) pick(key);
    },
  );

  function readInput() {
    return { subject: subjectField.hidden ? "" : subject.read(), text: text.read() };
  }

  function readRequest() {
    return { workflow: session.workflow, input: readInput(), batched: batch.checked };
  }

  function check() {
    const pressed = readRequest();
    requireText(pressed.input);
    if (pressed.input.subject.length + pressed.input.text.length > MOST_CHARACTERS) {
      throw new TabshipError("input", `A case takes at most ${MOST_CHARACTERS.toLocaleString("en")} characters.`);
    }
    return pressed;
  }

  const draft = () => session.draft("case", session.workflow.id);

  function edited() {
    const [typed, earlier] = [{ subject: subject.read(), text: text.read() }, draft().read()];
    draft().write(typed.subject || typed.text ? typed : null);
    if (selectedKey === null) return;
    if (earlier) offerBack(session.workflow.id, earlier);
    selectedKey = null;
    show();
  }

  /**
   * @param {string} id
   * @param {Input} typed
   */
  function offerBack(id, typed) {
    context.offerUndo("Replaced the case that you had typed.", () => {
      const newer = session.draft("case", id).read();
      session.draft("case", id).write(typed);
      if (newer) offerBack(id, newer);
      session.select(id);
      pick(undefined);
    });
  }

  /** @param {string | undefined} key Without one, it is what was typed and not run. */
  function pick(key) {
    const input = key ? session.inputsOf(session.workflow).find((entry) => entry.key === key)?.input : draft().read();
    selectedKey = key ?? null;
    subject.write(input?.subject ?? "");
    text.write(input?.text ?? "");
    show();
  }

  function show() {
    const { workflow } = session;
    const entries = session.inputsOf(workflow);
    if (opened?.id !== workflow.id || (opened.isBlank && entries.length > 0 && text.read() === "")) {
      opened = { id: workflow.id, isBlank: entries.length === 0 };
      pick(draft().read() ? undefined : entries[0]?.key);
      return;
    }
    const selected = entries.find(({ key }) => key === selectedKey);
    if (selectedKey && !selected) {
      pick(draft().read() ? undefined : entries[0]?.key);
      return;
    }
    resume.hidden = !selected || draft().read() === null;
    setText(about, workflow.description);
    subjectField.hidden = workflow.stateKey === null && !selected?.input.subject && subject.read() === "";
    cases.show(entries, selectedKey);
    showDiagram(selected?.run);
    showRun(
      selected?.run,
      selected ? notRecordedNote() : emptyNote("Write a case and run it, to see the path it takes."),
    );
  }

  /** @param {Run | undefined} shown */
  function showDiagram(shown) {
    const { workflow } = session;
    const drawn = mode === "options" && !shown ? "path" : mode;
    modes.show(drawn, shown ? [] : ["options"]);
    setText(caption, CAPTIONS[drawn]);
    if (drawn === "traffic") diagram.show(trafficPicture(workflow, session.runsOf([workflow])));
    else diagram.show(shown && drawn === "options" ? optionsPicture(workflow, shown) : pathPicture(workflow, shown));
  }

  /**
   * @param {Run | undefined} shown
   * @param {HTMLElement} otherwise
   */
  function showRun(shown, otherwise) {
    const banner = shown ? verdictOf(session.workflow, shown) : otherwise;
    // It is a live region, which would speak at every step of the slider.
    if (!banner.isEqualNode(verdict.firstChild)) fill(verdict, banner);
    stepsPanel.hidden = !shown;
    fill(steps, shown ? stepList(session.workflow, shown) : null);
    if (shown?.id !== inspectedId) fill(exchange, shown ? inspectExchange(shown, { context }) : null);
    inspectedId = shown?.id;
  }

  const form = panel(
    { title: "Case" },
    cases.element,
    resume,
    subjectField,
    labelled("Text", text.element),
    element("label", { class: "row hint" }, batch, "Ask every decision in one call"),
    runButton.element,
  );
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) runButton.press();
  });
  const result = panel({ id: "result", title: "Result", actions: [modes.element] }, verdict, diagram.element, caption);
  const side = stack(form, panel({ title: "Threshold" }, slider));
  return { element: stack(about, columns("run-columns", side, result), stepsPanel), show };
}
