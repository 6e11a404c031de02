/** The workflows' part in `tabship bundle`. */

import { TabshipError } from "../../lib/errors.js";
import { allSettled } from "../shared/all-settled.js";
import { withoutProse } from "../shared/json.js";
import guardrail from "./data/agent-guardrail.json" with { type: "json" };
import incidents from "./data/incident-response.json" with { type: "json" };
import insurance from "./data/insurance-intake.json" with { type: "json" };
import invoices from "./data/invoice-approval.json" with { type: "json" };
import labelled from "./data/labelled.json" with { type: "json" };
import moderation from "./data/moderation.json" with { type: "json" };
import returns from "./data/returns.json" with { type: "json" };
import support from "./data/support-triage.json" with { type: "json" };
import { readWorkflowFiles } from "./files.js";
import { ask } from "./running.js";
import { readWorkflow } from "./workflow.js";

/** @import { Models, UserFile } from "../shared/types.js" */
/** @import { Content } from "./evaluations.js" */

const BUILT_IN = [support, guardrail, incidents, insurance, moderation, returns, invoices];

/**
 * The user's workflows come first. One with a built-in's id takes its place.
 * @param {UserFile[]} files
 */
export function prepare(files) {
  const { workflows, warnings } = readWorkflowFiles(withoutProse(files));
  const taken = new Set(workflows.map(({ id }) => id));
  const content = {
    workflows: [...workflows.map(({ definition }) => definition), ...BUILT_IN.filter(({ id }) => !taken.has(id))],
    labelled: labelled.filter(({ workflow }) => !taken.has(workflow)),
  };
  return { content, warnings };
}

/**
 * @param {Content} content
 * @param {Models} models
 */
export async function record(content, models) {
  const recordings = content.workflows.map((definition) => {
    const workflow = readWorkflow(definition);
    return allSettled(workflow.examples.map((example) => ask(models, workflow, example))).catch((error) => {
      throw error instanceof TabshipError ? new TabshipError("input", `${workflow.name}: ${error.message}`) : error;
    });
  });
  await allSettled(recordings);
}
