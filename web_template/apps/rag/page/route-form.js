/** Edits how the router describes and searches one knowledge base. */

import { element } from "../../../ui/dom.js";
import { dropdown, form, labelled } from "../../../ui/widgets/fields.js";
import { disclosure, row } from "../../../ui/widgets/layout.js";
import { LIMITS } from "../corpus.js";

const RETRIEVERS = Object.entries({ dense: "Meaning (dense)", hybrid: "Meaning and exact words (hybrid)" });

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
  const retriever = dropdown({ id: `${id}-retriever` }, RETRIEVERS);
  retriever.value = route.retriever;
  const k = element("input", { id: `${id}-k`, type: "number", value: route.k, min: 1, max: LIMITS.k, required: true });
  const save = context.guard(async () => {
    const kind = retriever.value === "hybrid" ? "hybrid" : "dense";
    await library.setRoute({ ...route, description: description.value.trim(), retriever: kind, k: k.valueAsNumber });
    // The list has been drawn anew.
    document.getElementById(id)?.querySelector("summary")?.focus();
  });
  const fields = form(
    { class: "stack" },
    save,
    labelled("What it covers", description, "The model chooses between the knowledge bases by these words."),
    row(labelled("Search by", retriever), labelled("Passages", k)),
    element("button", { id: `${id}-save`, class: "button secondary" }, "Save"),
  );
  const details = disclosure("Change its routing", fields);
  details.id = id;

  return details;
}
