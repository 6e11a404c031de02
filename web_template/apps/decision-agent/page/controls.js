/** The settings beside the trace: when a step is held, how long a run may be, and what it may reach. */

import { element } from "../../../ui/dom.js";
import { menu, panel } from "../../shared/page/layout.js";
import { createSliders } from "../../shared/page/sliders.js";
import { DEFAULT_BUDGET } from "../agent.js";
import { DEFAULT_SETTINGS } from "../policy.js";
import { socket } from "./engine.js";
import { createEnginePicker } from "./engine-picker.js";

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
 * @param {string} id
 * @param {string} text
 * @param {boolean} checked
 * @param {() => void} onChange
 */
function toggle(id, text, checked, onChange) {
  const input = element("input", { id, type: "checkbox", role: "switch", checked });
  input.addEventListener("change", onChange);
  return { input, element: element("label", { class: "toggle" }, element("span", {}, text), input) };
}

/**
 * @param {AppContext} context
 * @param {() => void} onChange
 */
export function createControls(context, onChange) {
  const stored = context.stored("controls", 1);
  const kept = { holdAll: false, network: true, ...stored.read() };
  const thresholds = context.thresholds("steps", changed);
  const budget = createSliders("budget", [BUDGET], changed);
  const measure = menu({ id: "measure", label: "Score a pick by" }, MEASURE_NAMES, changed);
  const holdAll = toggle("hold-all", "Hold every step", kept.holdAll, changed);
  const network = toggle("network", "Allow network tools", kept.network, save);
  const engine = toggle("engine", "Offer held steps to the engine first", true, () => {});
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
    stored.write({ measure, holdAll, network: network.input.checked, ...budget.values });
  }

  function changed() {
    save();
    onChange();
  }

  function showEngine() {
    engine.element.hidden = !socket.engine;
  }

  budget.set(kept);
  measure.select.selectedIndex = Math.max(
    0,
    MEASURE_NAMES.findIndex(([name]) => name === kept.measure),
  );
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
      createEnginePicker(context),
      engine.element,
    ),
    networkSwitch: network.element,
    /** @type {Settings} */
    settings,
    allowsNetwork: () => network.input.checked,
    options: () => ({ settings, budget: budget.values.steps, engine: engine.input.checked ? socket.engine : null }),
  };
}
