/** Workflows without a page: check a definition, run it on a model, route it again, and export what happened. */

export { branchProbabilities, routeAll, sweep, tally } from "./analytics.js";
export { runsAsJson, runsAsJsonLd, runsAsTurtle } from "./exports.js";
export { readWorkflowFiles } from "./files.js";
export { route } from "./routing.js";
export { ask, run } from "./running.js";
export { validate } from "./validation/index.js";
export { edgesOf, readWorkflow, WorkflowError } from "./workflow.js";
