/** What becomes of the cases answered so far, at this threshold and at every other. */

import { element, fill, setText } from "../../../ui/dom.js";
import { count, percent } from "../../../ui/format.js";
import { modeSwitch } from "../../../ui/widgets/controls.js";
import { columns, disclosure, emptyNote, figureList, panel, row, stack, table } from "../../../ui/widgets/layout.js";
import { share } from "../../shared/evaluation/metrics.js";
import { createChart } from "../../shared/page/chart.js";
import { branchProbabilities, SWEPT_THRESHOLDS, sweep, tally } from "../analytics.js";
import { ask } from "../running.js";
import { MOST_RUNS_KEPT } from "./session.js";
import { ENDINGS, settingPercent } from "./widgets.js";

/** @import { AppContext } from "../../shared/types.js" */
/** @import { Tally } from "../analytics.js" */
/** @import { Run, Workflow } from "../types.js" */
/** @import { Session } from "./session.js" */

/** @param {Tally[]} tallies "Unfinished" is left out unless some run is. */
function endingsIn(tallies) {
  const keys = /** @type {(keyof Tally)[]} */ (Object.keys(ENDINGS));
  return keys
    .filter((key) => key !== "unanswered" || tallies.some(({ unanswered }) => unanswered > 0))
    .map((key) => ({ key, label: ENDINGS[key].label, tone: key === "unanswered" ? undefined : ENDINGS[key].tone }));
}

/**
 * @param {Workflow} workflow
 * @param {Run[]} runs
 * @param {number} threshold
 */
function stripPlot(workflow, runs, threshold) {
  /** @type {(attributes: Record<string, string>, at: number) => HTMLElement} */
  const placed = (attributes, at) => {
    const mark = element("span", attributes);
    mark.style.setProperty("--at", String(at));
    return mark;
  };
  const rows = branchProbabilities(workflow, runs).map(({ node, points }) => {
    const dots = points.map(({ run, branchProbability, lowConfidence, onPath }) => {
      const title = `${percent(branchProbability)}: ${(run.input.subject || run.input.text).slice(0, 80)}`;
      return placed({ class: `dot${lowConfidence ? " low" : ""}${onPath ? "" : " aside"}`, title }, branchProbability);
    });
    const needed = node.minConfidence ?? threshold;
    const low = points.filter(({ lowConfidence }) => lowConfidence).length;
    return element(
      "li",
      {},
      element("span", { dir: "auto" }, node.label),
      element("span", { class: "hint" }, `${low} of ${points.length} below ${settingPercent(needed)}`),
      element("span", { class: "strip", "aria-hidden": "true" }, placed({ class: "gate" }, needed), ...dots),
    );
  });
  const ticks = ["0%", "50%", "100%"].map((tick) => element("span", {}, tick));
  const axis = element("li", { class: "hint axis", "aria-hidden": "true" }, ...ticks);
  return element("ul", { class: "strips" }, ...rows, axis);
}

/**
 * @param {AppContext} context
 * @param {Session} session
 * @param {HTMLElement} slider
 */
export function createAnalyticsView(context, session, slider) {
  let scope = "all";
  const scopes = modeSwitch("Cases counted", { all: "All workflows", one: "This workflow" }, (asked) => {
    scope = asked;
    show();
  });
  const [rates, numbers, strips, comparison] = ["rates", "sweep", "strips", "comparison"].map((id) =>
    element("div", { id }),
  );
  const chart = createChart("How the cases end, at each threshold");
  const sources = element("p", { id: "sources", class: "hint" });
  const forget = context.button({ id: "forget-runs", class: "button quiet destructive" }, "Forget my runs", () =>
    context.offerUndo("Forgot your runs.", session.forgetRuns()),
  );

  const inScope = () => (scope === "all" ? session.workflows : [session.workflow]);
  const waiting = () =>
    inScope().flatMap((workflow) =>
      session.inputsOf(workflow).flatMap(({ input, run }) => (run?.outcome ? [] : { workflow, input })),
    );
  const runRest = context.modelButton({ id: "run-rest", action: "Run the rest", busy: "Running…" }, async (models) => {
    for (const { workflow, input } of waiting()) session.keep(await ask(models, workflow, input));
  });

  function show() {
    const runs = session.runsOf(inScope());
    const live = runs.filter(({ source }) => source === "live").length;
    const left = waiting().length;
    const sentences = [
      `${count(runs.length - live, "recorded example")} and ${count(live, "live run")}.`,
      live > 0 && `This browser keeps the last ${MOST_RUNS_KEPT}.`,
      left > 0 && `${count(left, "case")} yet to be answered.`,
    ];
    scopes.show(scope === "all" ? "all" : "one");
    setText(sources, sentences.filter(Boolean).join(" "));
    runRest.element.hidden = left === 0;
    forget.hidden = session.liveCount === 0;
    const endings = runs.map(({ outcome }) => outcome?.disposition ?? "unanswered");
    /** @type {[string, string][]} */
    const figures = endingsIn([tally(runs)]).map(({ key, label }) => [label, share(endings, (each) => each === key)]);
    fill(rates, runs.length > 0 ? figureList(figures) : emptyNote("No case has been run yet."));
    showSweep(runs.length);
    fill(strips, stripPlot(session.workflow, session.runsOf([session.workflow]), session.threshold));
    showComparison();
  }

  /** @param {number} total */
  function showSweep(total) {
    // The axis is marked in tenths, so it has to begin and end on one.
    const extra = [Math.floor(session.threshold * 10) / 10, session.threshold, 1];
    const thresholds = [...new Set([...SWEPT_THRESHOLDS, ...extra])].sort((a, b) => a - b);
    const mixes = sweep(inScope(), session.cases, thresholds);
    const endings = endingsIn(mixes);
    chart.draw({
      stacked: true,
      marker: session.threshold,
      x: { title: "Threshold", min: thresholds[0], max: thresholds.at(-1) },
      y: { title: "Share of cases", min: 0, max: 1, percent: true },
      series: endings.map(({ key, label, tone }) => ({
        label,
        tone: tone ?? "muted",
        points: mixes.map((mix) => [mix.threshold, mix[key] / (total || 1)]),
      })),
    });
    const rows = mixes.map((mix) => [mix.threshold.toFixed(2), ...endings.map(({ key }) => String(mix[key]))]);
    fill(numbers, table(["Threshold", ...endings.map(({ label }) => label)], rows, "Cases at each threshold"));
  }

  function showComparison() {
    const tallies = session.workflows.map((workflow) => tally(session.runsOf([workflow])));
    const endings = endingsIn(tallies);
    const rows = tallies.map((counts, i) => [
      session.workflows[i].name,
      ...endings.map(({ key }) => String(counts[key])),
    ]);
    fill(comparison, table(["Workflow", ...endings.map(({ label }) => label)], rows, "Outcomes of each workflow"));
  }

  const summary = panel(
    { title: "How cases end", actions: [scopes.element] },
    rates,
    slider,
    row(sources, forget, runRest.element),
  );
  const sweepHint = "The kept answers are routed again at each threshold, with no call to the model.";
  const stripHint =
    "A dot for each case of this workflow, and a rule at the gate. Hollow dots lie off their run's path.";
  const swept = panel({ title: "Threshold sweep", hint: sweepHint }, chart.element, disclosure("As numbers", numbers));
  const spread = panel({ title: "Branch probability at each decision", hint: stripHint }, strips);
  const sides = columns("even", stack(summary, swept), stack(spread, panel({ title: "By workflow" }, comparison)));
  return { element: sides, show };
}
