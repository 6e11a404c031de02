/** Edits how the router describes and searches one knowledge base. */

import { element } from "../../../ui/dom.js";
import { disclosure, labelled } from "../../shared/page/layout.js";
import { LIMITS } from "../corpus.js";

/**
 * @param {import("../router.js").Route} route
 * @param {string} id
 * @param {import("../../shared/types.js").AppContext} context
 * @param {import("../library.js").Library} library
 */
export function routeForm(route, id, context, library) {
  const description = element("input", {
    id: `${id}-description`,
    value: route.description,
    required: true,
    dir: "auto",
  });
  const retriever = element(
    "select",
    { id: `${id}-retriever` },
    new Option("Meaning (dense)", "dense"),
    new Option("Meaning and exact words (hybrid)", "hybrid"),
  );
  retriever.value = route.retriever;
  const k = element("input", { id: `${id}-k`, type: "number", value: route.k, min: 1, max: LIMITS.k, required: true });
  const form = element(
    "form",
    { class: "stack" },
    labelled("What it covers", description, "The model chooses between the knowledge bases by these words."),
    element("div", { class: "row" }, labelled("Search by", retriever), labelled("Passages", k)),
    element("button", { id: `${id}-save`, class: "button secondary" }, "Save"),
  );
  const details = disclosure("Change its routing", form);
  details.id = id;

  const save = context.guard(async () => {
    const kind = retriever.value === "hybrid" ? "hybrid" : "dense";
    await library.setRoute({ ...route, description: description.value.trim(), retriever: kind, k: k.valueAsNumber });
    // The list has been drawn anew.
    document.getElementById(id)?.querySelector("summary")?.focus();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    save();
  });
  return details;
}
