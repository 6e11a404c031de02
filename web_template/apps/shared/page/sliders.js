/** A slider for each parameter. */

import { element, setText } from "../../../ui/dom.js";

/** @import { Parameter, Settings, Sliders } from "../types.js" */

/**
 * `values` is one object, kept up to date. `set` passes over what is no number, and does not call `onChange`.
 * @param {string} idPrefix
 * @param {Parameter[]} parameters
 * @param {(values: Settings) => void} onChange
 * @returns {Sliders}
 */
export function createSliders(idPrefix, parameters, onChange) {
  /** @type {Settings} */
  const values = {};
  const sliders = parameters.map((parameter) => {
    const { name, label, min, max, step, value, hint } = parameter;
    const id = `${idPrefix}-${name}`;
    const input = element("input", { id, type: "range", min, max, step, "aria-describedby": !!hint && `${id}-hint` });
    const shown = element("span", { class: "amount", "aria-hidden": "true" });

    /** @param {number} wanted The input moves it to the nearest step within range. */
    function move(wanted) {
      input.value = String(wanted);
      values[name] = input.valueAsNumber;
      setText(shown, spellSetting(parameter, values[name]));
    }

    input.addEventListener("input", () => {
      move(input.valueAsNumber);
      onChange(values);
    });
    move(value);
    const note = hint ? element("p", { id: `${id}-hint`, class: "hint" }, hint) : null;
    return {
      name,
      move,
      row: element("div", { class: "slider" }, element("label", { for: id }, label), shown, input, note),
    };
  });

  return {
    element: element("div", { class: "sliders" }, ...sliders.map(({ row }) => row)),
    values,
    set(given) {
      for (const { name, move } of sliders) if (Number.isFinite(given[name])) move(given[name]);
    },
  };
}

/**
 * @param {Parameter} parameter
 * @param {number} value
 */
export const spellSetting = ({ step }, value) => value.toFixed(String(step).split(".")[1]?.length ?? 0);
