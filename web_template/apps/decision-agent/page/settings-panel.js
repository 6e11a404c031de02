/** The settings beside the trace: when a step is held, how long a run may be, and what it may reach. */

import { menu, toggle } from "../../../ui/widgets/fields.js";
import { panel } from "../../../ui/widgets/layout.js";
import { createNetwork } from "../../shared/page/network.js";
import { createSliders } from "../../shared/page/sliders.js";
import { DEFAULT_BUDGET } from "../agent.js";
import { DEFAULT_SETTINGS } from "../policy.js";
import { createChatEnginePicker } from "./chat-engine-picker.js";
import { socket } from "./engine.js";

/** @import { AppContext } from "../../shared/types.js" */
/** @import { Settings } from "../types.js" */

/** @typedef {ReturnType<typeof createControls>} Controls */

const BUDGET = { name: "steps", label: "Step budget", min: 1, max: 16, step: 1, value: DEFAULT_BUDGET };
/** @type {[Settings["measure"], string][]} */
const MEASURE_NAMES = [
  ["probability", "its probability"],
  ["margin", "its lead over the next"],
  ["entropy", "1 − normalised entropy"],
];

/**
 * @param {AppContext} context
 * @param {() => void} onChange
 */
export function createControls(context, onChange) {
  const stored = context.stored("controls", 1);
  const kept = { holdAll: false, ...stored.read() };
  // Version 1 of the site kept the switch among these.
  if (kept.network === false && context.stored("network", 1).read() === null) context.stored("network", 1).write(false);
  const thresholds = context.thresholds("steps", changed);
  const budget = createSliders("budget", [BUDGET], changed);
  const measure = menu({ id: "measure", label: "Score a pick by" }, MEASURE_NAMES, changed);
  const holdAll = toggle({ id: "hold-all", label: "Hold every step", checked: kept.holdAll }, changed);
  const engine = toggle({ id: "engine", label: "Offer held steps to the engine first", checked: true });
  /** One object, since a run in progress reads it afresh at each step. */
  const settings = { ...DEFAULT_SETTINGS };

  function read() {
    return Object.assign(settings, thresholds.values, {
      measure: measure.select.value,
      holdAll: holdAll.input.checked,
    });
  }

  function save() {
    const { measure, holdAll } = read();
    stored.write({ measure, holdAll, ...budget.values });
  }

  function changed() {
    save();
    onChange();
  }

  function showEngine() {
    engine.element.hidden = !socket.engine;
  }

  budget.set(kept);
  if (MEASURE_NAMES.some(([name]) => name === kept.measure)) measure.select.value = kept.measure;
  read();
  showEngine();
  socket.addEventListener("change", showEngine);
  const hint = "Moving these asks the model nothing. Anything with a side effect asks first, whatever they say.";
  return {
    element: panel(
      { title: "When to ask you", hint },
      thresholds.element,
      measure.element,
      budget.element,
      holdAll.element,
      createChatEnginePicker(context),
      engine.element,
    ),
    network: createNetwork(context),
    /** @type {Settings} */
    settings,
    options: () => ({ settings, budget: budget.values.steps, engine: engine.input.checked ? socket.engine : null }),
  };
}
