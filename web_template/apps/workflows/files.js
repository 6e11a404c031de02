/** Reads people's workflow files, at bundle time and on the page. */

import { TabshipError } from "../../lib/errors.js";
import { readList } from "../shared/json.js";
import { validate } from "./validation/index.js";
import { readWorkflow, WorkflowError } from "./workflow.js";

/** @import { UserFile } from "../shared/types.js" */
/** @import { Workflow } from "./types.js" */

const MOST_CHARACTERS = 1_000_000;
const MOST_WORKFLOWS = 50;

/** @param {UserFile} file */
export function requireSmall(file) {
  if (file.text.length <= MOST_CHARACTERS) return file;
  throw new TabshipError("input", `${file.name} has more than ${MOST_CHARACTERS.toLocaleString("en")} characters.`);
}

/** @param {UserFile} file */
function definitionsIn(file) {
  const definitions = readList(requireSmall(file), "workflows");
  if (definitions.length === 0 || definitions.length > MOST_WORKFLOWS) {
    const wanted = `a file takes 1 to ${MOST_WORKFLOWS}`;
    throw new TabshipError("input", `${file.name} holds ${definitions.length} workflows, and ${wanted}.`);
  }
  return definitions.map((definition, i) => ({
    definition,
    subject: definitions.length > 1 ? `Workflow ${i + 1} of ${file.name}` : file.name,
  }));
}

/**
 * Each file holds a workflow or a list of them. If any has an error, all the errors of all the files are thrown.
 * @param {UserFile[]} files
 * @returns {{workflows: Workflow[], warnings: string[]}}
 */
export function readWorkflowFiles(files) {
  /** @type {string[]} */
  const refusals = [];
  const found = files.flatMap((file) => {
    try {
      return definitionsIn(file);
    } catch (error) {
      if (!(error instanceof TabshipError)) throw error;
      refusals.push(error.message);
      return [];
    }
  });
  const warnings = [];
  const subjectsById = new Map();
  for (const { definition, subject } of found) {
    const problems = validate(definition);
    const holder = subjectsById.get(definition?.id);
    if (holder) problems.push({ level: "error", at: "id", message: `is also the id of ${holder}.` });
    else if (definition?.id) subjectsById.set(definition.id, subject);
    if (problems.some(({ level }) => level === "error")) refusals.push(new WorkflowError(subject, problems).message);
    else warnings.push(...problems.map(({ at, message }) => `${subject}: ${at} ${message}`));
  }
  if (refusals.length > 0) throw new TabshipError("input", refusals.join("\n"));
  return { workflows: found.map(({ definition }) => readWorkflow(definition)), warnings };
}
