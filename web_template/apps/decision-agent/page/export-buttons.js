/** The buttons that download runs. */

import { element } from "../../../ui/dom.js";
import { downloadButton } from "../../shared/page/import-export.js";
import { runsAsJson, runsAsJsonLd, runsAsTurtle } from "../trace.js";

const FORMS = /** @type {const} */ ([
  ["JSON", "json", runsAsJson],
  ["Turtle", "ttl", runsAsTurtle],
  ["JSON-LD", "jsonld", runsAsJsonLd],
]);

/**
 * @param {string} id
 * @param {() => import("../types.js").Run[]} runs
 */
export function exportButtons(id, runs) {
  const buttons = FORMS.map(([label, suffix, write]) =>
    downloadButton({ id: `${id}-${suffix}`, label, name: `agent-${id}.${suffix}` }, () => write(runs())),
  );
  return element(
    "div",
    { class: "row", role: "group", "aria-label": "Export" },
    element("span", { class: "hint" }, "Export as"),
    ...buttons,
  );
}
