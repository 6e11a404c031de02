/** The main view: examples, a goal of the person's own, the trace and the settings. */

import { element, setText } from "../../../ui/dom.js";
import { createChips } from "../../../ui/widgets/chips.js";
import { labelled, submitOnEnter } from "../../../ui/widgets/fields.js";
import { columns, stack } from "../../../ui/widgets/layout.js";
import { spellService } from "../../shared/page/network.js";
import { MAX_GOAL_CHARACTERS, readGoal } from "../step-questions.js";
import { toolbox } from "../toolbox.js";
import { createSession } from "./session.js";
import { createControls } from "./settings-panel.js";
import { createTracePanel } from "./trace-panel.js";

/** @import { AppContext } from "../../shared/types.js" */
/** @import { Example } from "../toolbox.js" */
/** @import { UserData } from "./user-data.js" */

/**
 * @param {AppContext} context
 * @param {UserData} userData
 */
export function createRunView(context, userData) {
  /** @type {Example[]} */
  const recorded = context.content.examples;
  const controls = createControls(context, reroute);
  const session = createSession(context, userData, controls);
  const trace = createTracePanel(context, session, controls.settings);
  const examples = createChips("Examples", pick);
  const goal = element("textarea", { id: "goal", rows: 2, dir: "auto" });
  const unrecorded = element("p", { id: "unrecorded", class: "hint", role: "status" });
  const services = element("p", { id: "services", class: "hint" });
  // The run is not awaited, so that the button can start another while this one waits for the person.
  const run = context.modelButton(
    { id: "run", action: "Run", busy: "Running…", check: () => readGoal(goal.value) },
    async (_models, pressedGoal) => {
      session.start({ goal: pressedGoal });
    },
  );

  /** @param {Example} example */
  function pick(example) {
    goal.value = example.goal;
    setText(unrecorded, recorded.includes(example) ? "" : "This example of yours has no recording. Run it to see it.");
    if (recorded.includes(example)) session.start({ goal: example.goal, example });
  }

  /** Only a playback starts again by itself. A live run would reach the network, and a steered one lose its choices. */
  function reroute() {
    const play = session.current();
    if (play?.example && !play.steered) session.start({ goal: play.goal, example: play.example });
    else trace.refresh();
  }

  function showTools() {
    const all = [...userData.files().flatMap((file) => file.examples), ...recorded];
    const typed = all.find((example) => example.goal === goal.value);
    examples.offer(all, ({ title }) => title, typed);
    const names = toolbox(userData.declarations()).flatMap(({ service }) => (service ? spellService(service) : []));
    setText(
      services,
      `Once you allow it, network tools send their arguments to ${new Intl.ListFormat("en-GB").format(new Set(names))}. All else stays in this tab.`,
    );
  }

  goal.addEventListener("input", () => examples.select(null));
  submitOnEnter(goal, () => {
    run.element.focus();
    run.press();
  });
  session.changes.addEventListener("change", () => setText(unrecorded, ""));
  userData.changes.addEventListener("change", showTools);
  pick(recorded[0]);
  showTools();

  const field = labelled("Goal", goal, `In English, and up to ${MAX_GOAL_CHARACTERS} characters. Enter runs it.`);
  const asking = element(
    "section",
    { class: "panel card stack" },
    element("div", { class: "asking" }, field, run.element),
    unrecorded,
    element("div", { class: "reach row" }, services, controls.network.element),
  );
  return { element: stack(examples.element, asking, columns("wide-start", trace.element, controls.element)), session };
}
