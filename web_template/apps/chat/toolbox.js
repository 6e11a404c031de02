/** The chat's tools. They are the decision agent's, under names that a small model knows. */

import { calculator } from "../tools/calculator.js";
import { dateMath } from "../tools/dates.js";
import { declaredTool } from "../tools/declared.js";
import { defineTool } from "../tools/tool.js";
import { weather } from "../tools/weather.js";
import { wikiLookup } from "../tools/wikipedia.js";
import { gatewayTools } from "./gateway.js";

/** @import { Declaration } from "../tools/declared.js" */
/** @import { Tool } from "../tools/tool.js" */

/**
 * @param {Declaration[]} [declarations] The site's own.
 * @param {import("../tools/request.js").NetworkOptions & {now?: () => Date, gateway?: string}} [options] `gateway` is
 *   the address of a site that has one.
 * @returns {Tool[]}
 */
export function chatTools(declarations = [], { now, gateway, ...network } = {}) {
  const dates = dateMath({ now });
  return [
    calculator(),
    defineTool({ id: "time", whenToUse: "the current time or date", slots: [] }, () =>
      dates.run({ date: "now", offset: "no change" }),
    ),
    { ...wikiLookup(network), id: "wikipedia", whenToUse: "facts about a topic, person or event" },
    { ...weather(network), whenToUse: "the forecast for a place" },
    ...(gateway ? gatewayTools(gateway, network) : []),
    ...declarations.map((declaration) => declaredTool(declaration, network)),
  ];
}
