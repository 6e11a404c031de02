/** An agent for a model that can only pick. Nothing here touches the page. */

export { DEFAULT_BUDGET, runAgent } from "./agent.js";
export { DEFAULT_SETTINGS, gate, propose, regate } from "./policy.js";
export { extractSpans } from "./spans.js";
export { readToolFiles, toolbox } from "./toolbox.js";
export { runsAsJson, runsAsJsonLd, runsAsTurtle, tally } from "./trace.js";
