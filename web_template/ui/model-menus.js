/** The menus for model, backend, variant and weights. Each is shown only when there is something to choose. */

import { byId } from "./dom.js";
import { BACKEND_NAMES } from "./format.js";
import { writeQuery } from "./url-options.js";
import { menu, setOptions } from "./widgets/fields.js";

/** @import { ModelHost } from "./model-host.js" */

/** @type {[string, string]} */
const AUTOMATIC = ["", "Auto"];

/**
 * @param {ModelHost} host
 * @param {{ofOneModel?: boolean}} [options] An app's page runs the model that it was recorded with, and no other.
 */
export function connectModelMenus(host, { ofOneModel = false } = {}) {
  const model = ofOneModel ? null : optionMenu(host, "model", "Model");
  const backend = optionMenu(host, "backend", "Backend");
  const variant = optionMenu(host, "variant", "Variant");
  const weights = optionMenu(host, "weights", "Weights");
  let hasAdapter = false;

  function show() {
    const { description } = host;
    if (!description) return;
    model?.show(description.models, description.name, description.models.length > 1);
    backend.show([AUTOMATIC, ["webgpu", BACKEND_NAMES.webgpu], ["wasm", BACKEND_NAMES.wasm]], "", hasAdapter);
    variant.show([AUTOMATIC, ...description.variants], "", description.variants.length > 1);
    weights.show(
      [AUTOMATIC, ["packed", "Packed"], ["expanded", "Expanded"]],
      "",
      description.expandable && description.choice.backend === "wasm",
    );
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
 * @param {ModelHost} host
 * @param {"model" | "backend" | "variant" | "weights"} option
 * @param {string} text
 */
function optionMenu(host, option, text) {
  const { select, element: field } = menu({ id: option, label: text }, [], () => {
    // `engine` and `compute` have no menu and may not suit the new choice; nor may one model's variant suit another,
    // or one variant's or backend's weights.
    const { model, backend, variant, thorough } = host.options;
    const kept = { model, backend, variant: option === "model" ? undefined : variant, thorough };
    const options = { ...kept, [option]: select.value || undefined };
    writeQuery(options);
    host.configure(options);
  });
  field.hidden = true;
  byId("selectors").append(field);

  return {
    /**
     * @param {import("./widgets/fields.js").Options} offered
     * @param {string} unset What is selected when the option is not given.
     * @param {boolean} hasChoice
     */
    show(offered, unset, hasChoice) {
      const asked = host.options[option];
      // A value from the URL that the site lacks is listed too, or there would be no way to change it.
      const unknown = asked && !offered.some((each) => [each].flat()[0] === asked) ? [asked] : [];
      setOptions(select, [...offered, ...unknown], asked ?? unset);
      select.disabled = host.state === "loading";
      const mayBeAtFault = asked !== undefined && host.state === "error";
      field.hidden = !(hasChoice || mayBeAtFault || document.activeElement === select);
    },
  };
}
