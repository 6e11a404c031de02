/** The model's provenance, and the lines that load it from another page. */

import { byId, element, fill, setText } from "../ui/dom.js";

/**
 * @param {import("../lib/types.js").Description} description
 * @param {string} usage The family's example call, given a loaded `model`.
 */
export function showFooter({ source, parameters, models, name }, usage) {
  const facts = [
    ["Source", source.name],
    ["Revision", source.revision ?? "not recorded"],
    ["Licence", source.license ?? "not stated"],
    ["Parameters", parameters.toLocaleString("en", { notation: "compact" })],
  ];
  fill(byId("source"), ...facts.flatMap(([term, value]) => [element("dt", {}, term), element("dd", {}, value)]));

  const options = models.length > 1 ? `, { model: ${JSON.stringify(name)} }` : "";
  const lines = [
    `import { ${usage.includes("cosine(") ? "cosine, " : ""}load } from "./lib/tabship.js";`,
    "",
    'const site = new URL(".", location.href);',
    `const model = await load(site${options});`,
    usage,
  ];
  setText(byId("snippet"), lines.join("\n"));
}
