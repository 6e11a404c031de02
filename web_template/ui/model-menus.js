/** The menus for model, backend, variant and weights. Each is shown only when there is something to choose. */

import { setOptions } from "./controls.js";
import { byId, element } from "./dom.js";
import { BACKEND_NAMES } from "./format.js";
import { writeQuery } from "./url-options.js";

/** @import { ModelHost } from "./model-host.js" */

/** @type {[string, string]} */
const AUTOMATIC = ["", "Auto"];

/**
 * @param {ModelHost} host
 * @param {{ofOneModel?: boolean}} [options] An app's page runs the model that it was recorded with, and no other.
 */
export function connectSelectors(host, { ofOneModel = false } = {}) {
  const model = ofOneModel ? null : menu(host, "model", "Model");
  const backend = menu(host, "backend", "Backend");
  const variant = menu(host, "variant", "Variant");
  const weights = menu(host, "weights", "Weights");
  let hasAdapter = false;

  function show() {
    const { description } = host;
    if (!description) return;
    model?.show(description.models.map(named), description.name, description.models.length > 1);
    backend.show([AUTOMATIC, ["webgpu", BACKEND_NAMES.webgpu], ["wasm", BACKEND_NAMES.wasm]], "", hasAdapter);
    variant.show([AUTOMATIC, ...description.variants.map(named)], "", description.variants.length > 1);
    weights.show([AUTOMATIC, ["packed", "Packed"], ["expanded", "Expanded"]], "", description.expandable);
  }

  host.addEventListener("change", show);
  navigator.gpu?.requestAdapter().then(
    (adapter) => {
      hasAdapter = adapter !== null;
      show();
    },
    () => {},
  );
}

/**
 * @param {string} name
 * @returns {[string, string]}
 */
function named(name) {
  return [name, name];
}

/**
 * @param {ModelHost} host
 * @param {"model" | "backend" | "variant" | "weights"} option
 * @param {string} text
 */
function menu(host, option, text) {
  const select = element("select", { id: option });
  const field = element("div", { class: "field", hidden: true }, element("label", { for: option }, text), select);
  byId("selectors").append(field);

  select.addEventListener("change", () => {
    // `engine`, `compute` and `cut` have no menu and may not suit the new choice; nor may one model's variant suit another,
    // or one variant's weights.
    const { model, backend, variant, weights, logPlacement } = host.options;
    const kept = { model, backend, variant: option === "model" ? undefined : variant, logPlacement };
    const options = {
      ...kept,
      weights: option === "backend" ? weights : undefined,
      [option]: select.value || undefined,
    };
    writeQuery(options);
    host.configure(options);
  });

  return {
    /**
     * @param {[string, string][]} offered
     * @param {string} unset What is selected when the option is not given.
     * @param {boolean} hasChoice
     */
    show(offered, unset, hasChoice) {
      const asked = host.options[option];
      // A value from the URL that the site lacks is listed too, or there would be no way to change it.
      const unknown = asked && !offered.some(([value]) => value === asked) ? [named(asked)] : [];
      setOptions(select, [...offered, ...unknown], asked ?? unset);
      select.disabled = host.state === "loading";
      const mayBeAtFault = asked !== undefined && host.state === "error";
      field.hidden = !(hasChoice || mayBeAtFault || document.activeElement === select);
    },
  };
}
