/** The thresholds in force in the app. They are saved for one model, since they do not carry to another. */

import { element } from "../../../ui/dom.js";
import { button } from "../../../ui/widgets/controls.js";
import { defaultsOf } from "../evaluation/fitting.js";
import { guard } from "./error-bar.js";
import { openStored } from "./local-storage.js";
import { createSliders } from "./sliders.js";

/** @import { Evaluation, Settings, Sliders } from "../types.js" */

/** @typedef {ReturnType<typeof createTuning>} Tuning */

/**
 * @param {Evaluation[]} evaluations
 * @param {string} key
 */
export function createTuning(evaluations, key) {
  /** @type {Map<string, Sliders>} */
  const slidersById = new Map();
  /** @param {string} id */
  const parametersOf = (id) => evaluations.find((evaluation) => evaluation.id === id)?.parameters ?? [];

  return {
    /**
     * @param {string} id Of an evaluation.
     * @param {(settings: Settings) => void} onChange
     * @returns {Sliders}
     */
    sliders(id, onChange) {
      const defaults = defaultsOf(parametersOf(id));
      const stored = openStored(`${key} ${id}`, 1);
      const sliders = createSliders(id, parametersOf(id), changed);
      const reset = button({ id: `${id}-reset`, class: "button quiet" }, "Reset thresholds", () => set(defaults));

      function showReset() {
        reset.ariaDisabled = String(Object.keys(defaults).every((name) => sliders.values[name] === defaults[name]));
      }

      function changed() {
        stored.write(sliders.values);
        showReset();
        guard(onChange)(sliders.values);
      }

      /** @param {Settings} values */
      function set(values) {
        sliders.set(values);
        changed();
      }

      sliders.set(stored.read() ?? {});
      showReset();
      const box = element("div", { class: "thresholds" }, sliders.element, reset);
      const result = { element: box, values: sliders.values, set };
      slidersById.set(id, result);
      return result;
    },
    /** @param {string} id */
    inForce: (id) => ({ ...(slidersById.get(id)?.values ?? defaultsOf(parametersOf(id))) }),
    /** @param {string} id */
    isTaken: (id) => slidersById.has(id),
    /**
     * @param {string} id
     * @param {Settings} settings
     */
    apply(id, settings) {
      slidersById.get(id)?.set(settings);
    },
  };
}
