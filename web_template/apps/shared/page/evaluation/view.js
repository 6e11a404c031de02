/** The view that runs a labelled set, built in or the person's own, and shows how the app did. */

import { element, setText } from "../../../../ui/dom.js";
import { count, messageOf } from "../../../../ui/format.js";
import { button, modeSwitch } from "../../../../ui/widgets/controls.js";
import { menu } from "../../../../ui/widgets/fields.js";
import { disclosure, panel, row } from "../../../../ui/widgets/layout.js";
import { readLabelledSet, Trial } from "../../evaluation/index.js";
import { isSameJson } from "../../fields.js";
import { jsonText } from "../../json.js";
import { createImporter, downloadButton } from "../import-export.js";
import { createReport } from "./report.js";

/** @import { AppContext, Evaluation, Models, UserFile } from "../../types.js" */
/** @import { Tuning } from "../thresholds.js" */

/** @typedef {{name: string, trial: Trial, model?: object, isOutdated?: boolean}} LabelledSet `model` says what answered. */
/**
 * @typedef {object} Subject
 * @property {Evaluation} evaluation
 * @property {LabelledSet} builtIn
 * @property {LabelledSet} [own]
 * @property {string} [ownText] That it was read from.
 */

const OUTDATED = "The last results were dropped, since what they measured has changed.";
const FORMAT_HINT =
  'A JSON list or JSON Lines, with rows like the one shown. Mark rows with "split": "dev" to fit thresholds on them, ' +
  'and "test" to report on them. Rows without a split are halved.';

/**
 * @param {AppContext} context
 * @param {Evaluation[]} evaluations
 * @param {Tuning} tuning
 */
export function createEvaluationView(context, evaluations, tuning) {
  const { content } = context;
  /** @param {Evaluation} evaluation */
  const builtInSet = (evaluation) => ({ name: "The built-in set", trial: new Trial(evaluation, content) });
  /** @type {Subject[]} */
  const subjects = evaluations.map((evaluation) => ({ evaluation, builtIn: builtInSet(evaluation) }));
  let subject = subjects[0];
  /** @type {{set: LabelledSet, stopping: boolean} | null} */
  let running = null;
  /** @type {"builtIn" | "own"} */
  let use = "own";
  const chosenSet = () => subject[use] ?? subject.builtIn;
  const draftOf = (/** @type {Subject} */ { evaluation }) =>
    context.draft(`labelled ${evaluation.kind ?? evaluation.id}`);

  const titles = evaluations.map(({ id, title }) => /** @type {[string, string]} */ ([id, title]));
  const choice = menu({ id: "evaluation-choice", label: "Evaluate" }, titles, () => {
    subject = subjects[choice.select.selectedIndex];
    refresh();
  });
  choice.element.hidden = evaluations.length < 2;
  const setSwitch = modeSwitch("Labelled set", { builtIn: "Built in", own: "Yours" }, (asked) => {
    use = asked;
    refresh();
  });
  const about = element("p", { class: "about", dir: "auto" });
  const status = element("p", { id: "evaluation-status", class: "hint", role: "status", dir: "auto" });
  const progress = element("progress", { "aria-labelledby": status.id });
  const start = context.modelButton({ id: "evaluate", action: "Evaluate", busy: "Evaluating…" }, run);
  const stop = button({ id: "evaluation-stop", class: "button secondary" }, "Stop", () => {
    if (running) running.stopping = true;
    showProgress();
  });
  const importer = createImporter({ id: "labelled", label: "Your labelled set", hint: FORMAT_HINT }, takeSet);
  const template = downloadButton(
    { id: "labelled-download", label: "Download the built-in set", name: "labelled-set.json" },
    () => jsonText(subject.builtIn.trial.rows),
  );
  const misfit = element("p", { id: "labelled-misfit", class: "problem", dir: "auto" });
  const forget = context.button({ id: "labelled-remove", class: "button quiet destructive" }, "Remove your set", () =>
    keepSet(null),
  );
  const report = createReport(context, tuning);
  const setUp = panel(
    { title: "How well does this model do here?", actions: [choice.element, setSwitch.element] },
    about,
    row(start.element, stop, status, forget),
    misfit,
    progress,
    disclosure("Use your own labelled set", importer, template),
  );
  const view = element("div", { id: "evaluation", class: "evaluation stack" }, setUp, report.element);

  /** @param {UserFile[]} files */
  function takeSet([file]) {
    const rows = readLabelledSet(subject.evaluation, file, content);
    keepSet(file);
    return `Read ${count(rows.length, "row")}. They are kept in this browser.`;
  }

  /**
   * @param {UserFile | null} file
   * @param {Subject} [owner]
   */
  function keepSet(file, owner = subject) {
    const earlier = draftOf(owner).read();
    draftOf(owner).write(file);
    use = "own";
    setText(/** @type {Element} */ (importer.querySelector("[role=status]")), "");
    refresh();
    if (earlier && earlier.text !== file?.text) {
      context.offerUndo(`${file ? "Replaced" : "Removed"} your labelled set.`, () => keepSet(earlier, owner));
    }
  }

  /** The file is kept and not its rows, since whether they fit depends on the content. */
  function readOwnSet() {
    /** @type {UserFile | null} */
    const file = draftOf(subject).read();
    forget.hidden = !file;
    setText(misfit, "");
    if (subject.own && file?.text === subject.ownText) return;
    Object.assign(subject, { own: undefined, ownText: file?.text });
    if (!file) return;
    try {
      const rows = readLabelledSet(subject.evaluation, file, content);
      subject.own = { name: file.name, trial: new Trial(subject.evaluation, content, rows) };
    } catch (error) {
      setText(misfit, `Your labelled set is kept, but no longer fits. ${messageOf(error)}`);
    }
  }

  /** Results are dropped and not only marked, since they may quote what was deleted. */
  function outdate() {
    if (running) running.stopping = true;
    for (const { evaluation, builtIn, own } of subjects) {
      for (const set of own ? [builtIn, own] : [builtIn]) {
        set.isOutdated ||= set.trial.observed.length > 0;
        set.trial = new Trial(evaluation, content, set.trial.rows);
      }
    }
    refresh();
  }

  /** @param {Models} models */
  async function run(models) {
    const set = chosenSet();
    const { name, variant, backend } = context.host.model?.info ?? {};
    const model = { name, variant, backend };
    // A stopped run goes on, unless that would mix the answers of two variants.
    if (set.trial.isDone || !isSameJson(set.model, model)) {
      Object.assign(set, { trial: new Trial(subject.evaluation, content, set.trial.rows), model });
    }
    const { trial } = set;
    set.isOutdated = false;
    running = { set, stopping: false };
    refresh();
    try {
      while (!trial.isDone && !running.stopping) {
        await trial.advance(models);
        showProgress();
      }
    } finally {
      running = null;
      if (document.activeElement === stop) start.element.focus();
      refresh();
    }
  }

  function showProgress() {
    const set = running?.set ?? chosenSet();
    const [done, total] = [set.trial.observed.length, set.trial.rows.length];
    const state = running ? "running" : done === 0 ? "idle" : done === total ? "done" : "stopped";
    const words = {
      idle:
        total > 0
          ? `${count(total, "row")}.${set.isOutdated ? ` ${OUTDATED}` : ""}`
          : "no rows. Give a set of your own below.",
      running: `${done} of ${total} rows run.${running?.stopping ? " Stopping…" : ""}`,
      stopped: `stopped after ${done} of ${total} rows. Evaluate goes on from there.`,
      done: `${count(total, "row")} run, in ${Object(set.model).variant}.`,
    };
    view.dataset.state = state;
    setText(status, `${set.name}: ${words[state]}`);
    Object.assign(progress, { max: total || 1, value: done, hidden: !running });
    stop.hidden = !running;
    start.element.hidden = total === 0;
  }

  function refresh() {
    const { evaluation } = subject;
    // The app may have gained rows, with a file that the person gave it.
    const rows = evaluation.rows(content);
    if (!isSameJson(rows, subject.builtIn.trial.rows)) {
      subject.builtIn = { ...subject.builtIn, ...builtInSet(evaluation) };
    }
    readOwnSet();
    setText(about, evaluation.about);
    setSwitch.show(use);
    setSwitch.element.hidden = !subject.own;
    template.hidden = rows.length === 0;
    importer.querySelector("textarea")?.setAttribute("placeholder", JSON.stringify(rows[0]) ?? "");
    showProgress();
    const set = chosenSet();
    report.show(set.trial.observed.length > 0 && running?.set !== set ? { evaluation, ...set } : null);
  }

  for (const each of subjects) draftOf(each).watch(refresh);
  return { element: view, refresh, outdate };
}
