/** The run in hand, as a list of steps or as a graph, with whatever it waits for and how it ended. */

import { element, fill, setText } from "../../../ui/dom.js";
import { percent } from "../../../ui/format.js";
import { button, modeSwitch, tag } from "../../../ui/widgets/controls.js";
import { emptyNote, hintLine, panel, row } from "../../../ui/widgets/layout.js";
import { sourceBadge } from "../../shared/page/model-answers.js";
import { regate } from "../policy.js";
import { exportButtons } from "./export-buttons.js";
import { runGraph } from "./graphs.js";
import { createStepCard, reasonList } from "./step-card.js";
import { endOf } from "./wording.js";

/** @import { AppContext } from "../../shared/types.js" */
/** @import { Call, Run, Settings } from "../types.js" */
/** @import { Play, Session } from "./session.js" */

const PLAYBACK =
  "The model's answers were recorded when the site was made. Tools use samples, and reach and change nothing.";
const UNRECORDED = "The recording does not go this way. Run the goal to have the model answer in this tab.";

/** @param {Run} run */
function ending(run) {
  const { answer } = run;
  const links = (answer?.sources ?? []).map(({ title, url }) =>
    element("a", { href: url, target: "_blank", rel: "noopener noreferrer", dir: "auto" }, title),
  );
  return element(
    "div",
    { class: answer ? "ending answered" : "ending" },
    row(element("h4", {}, endOf(run)), !!answer?.sample && tag("From sample replies")),
    answer && element("p", { id: "answer", dir: "auto" }, answer.text),
    links.length > 0 && element("p", { class: "row hint" }, ...links),
  );
}

/** @param {Play} play */
function activityOf({ run, prompt }) {
  const step = run?.steps.at(-1);
  if (run?.status !== "running" || prompt) return "";
  if (!step || step.result) return "The model is picking the next step…";
  return step.call ? `Running ${step.call.tool}…` : "Waiting for the engine…";
}

/**
 * @param {AppContext} context
 * @param {Session} session
 * @param {Settings} settings
 */
export function createTracePanel(context, session, settings) {
  const badge = element("span");
  const about = element("div", { class: "about" });
  const list = element("ol", { class: "steps" });
  const graph = element("div", { hidden: true });
  const prompt = element("div");
  const activity = element("p", { class: "hint", role: "status" });
  const end = element("div", { role: "status" });
  const stop = button({ id: "stop", class: "button secondary" }, "Stop", () => session.current()?.stop());
  const exports = exportButtons("trace", () => [session.current()?.run ?? []].flat());
  const form = modeSwitch("Show the trace as", { steps: "Steps", graph: "Graph" }, (mode) => {
    form.show(mode);
    list.hidden = mode === "graph";
    graph.hidden = mode === "steps";
    refresh();
  });
  form.show("steps");
  const head = { id: "trace", title: "Trace", actions: [badge, form.element] };
  const box = panel(
    head,
    about,
    list,
    graph,
    prompt,
    activity,
    end,
    element("div", { class: "row spread" }, exports, stop),
  );
  /** @type {{play?: Play, ending?: string, cards: ReturnType<typeof createStepCard>[]}} */
  let shown = { cards: [] };

  /** @type {(play: Play, run: Run, index: number, how?: {tool?: string, call?: Call}) => unknown} */
  const reopen = ({ goal, example }, run, index, how) =>
    session.start({ goal, example, reopen: { run, index, ...how } });

  /**
   * @param {Play} play
   * @param {Run} run
   */
  function showSteps(play, run) {
    const reasons = regate(run, play.tools, settings);
    for (const [index, step] of run.steps.entries()) {
      if (!shown.cards[index]) {
        shown.cards[index] = createStepCard(step, {
          number: index + 1,
          context,
          onReopen: () => reopen(play, run, index),
          onRetry: () => reopen(play, run, index, { call: step.call }),
        });
        list.append(shown.cards[index].element);
      }
      shown.cards[index].update(reasons[index], run.status === "running");
    }
    if (graph.hidden) return;
    const hint = hintLine("The faint tools were the runners-up. Pick one to go on from there.");
    const last = run.steps.at(-1);
    const held = last && !last.decider ? reasonList("Held, because", last.reasons, "then") : null;
    fill(
      graph,
      runGraph(run, (index, tool) => reopen(play, run, index, { tool })),
      hint,
      held,
    );
  }

  /** @param {Play} play */
  function showPrompt(play) {
    if (prompt.firstChild === play.prompt) return;
    const hadFocus = prompt.contains(document.activeElement);
    fill(prompt, play.prompt);
    // The focus is left to someone who is typing, or working the sliders or the examples.
    const isElsewhere = document.activeElement?.matches("input, select, textarea");
    if (play.prompt && !isElsewhere && (play.steered || !play.example)) play.prompt.focus();
    else if (hadFocus) box.focus({ preventScroll: true });
  }

  function refresh() {
    const play = session.current();
    if (!play) {
      for (const part of [about, list, graph, end]) fill(part);
      exports.hidden = true;
    }
    if (!play?.run) return;
    const { run } = play;
    if (shown.play !== play) {
      shown = { play, cards: [] };
      list.replaceChildren();
      box.dataset.source = play.example ? "recorded" : "live";
      fill(badge, sourceBadge(play.example ? "recorded" : "live"));
    }
    const risk = run.risk === null ? "" : `Risk that the goal changes something: ${percent(run.risk)}.`;
    fill(
      about,
      element("p", { class: "goal", dir: "auto" }, run.goal),
      hintLine(`${risk} ${play.example ? PLAYBACK : ""}`),
    );
    showSteps(play, run);
    showPrompt(play);
    setText(activity, activityOf(play));
    const status = play.unrecorded ? "unrecorded" : run.status;
    box.dataset.status = status;
    if (shown.ending !== status)
      fill(end, status !== "running" && (play.unrecorded ? emptyNote(UNRECORDED) : ending(run)));
    shown.ending = status;
    stop.hidden = status !== "running" || Boolean(play.prompt && play.prompt.id !== "ask");
    exports.hidden = run.steps.length === 0;
  }

  box.tabIndex = -1;
  session.changes.addEventListener("change", refresh);
  return { element: box, refresh };
}
