/** Reads users' files of tools, and puts those tools beside the built-in ones. */

import { TabshipError } from "../../lib/errors.js";
import { isObject } from "../shared/fields.js";
import { readJson, requireFormat } from "../shared/json.js";
import { builtinTools, declarationProblems, declaredTool } from "../tools/index.js";
import { readTask } from "./tasks.js";

/** @import { UserFile } from "../shared/types.js" */
/** @import { Declaration } from "../tools/declared.js" */
/** @import { Task } from "./tasks.js" */

/** @typedef {Task & {title: string}} Example */

/**
 * @typedef {object} Content What the site holds for this app.
 * @property {Declaration[]} tools Those given at bundle time.
 * @property {Declaration[]} [addedTools] Those loaded on the page.
 * @property {Example[]} examples
 * @property {Task[]} tasks
 */

const TOOLS_FORMAT = Object.freeze({ format: "tabship-tools", version: 1 });
// All the tools' descriptions share one question, and are cut to fit it.
export const MAX_OWN_TOOLS = 8;
const MAX_EXAMPLES_IN_FILE = 24;

/**
 * @param {Declaration[]} declarations
 * @param {Parameters<typeof builtinTools>[0]} [options]
 */
export function toolbox(declarations, options = {}) {
  return [...declarations.map((declaration) => declaredTool(declaration, options)), ...builtinTools(options)];
}

/**
 * @param {unknown} example A goal, or a labelled task.
 * @param {Declaration[]} declarations
 * @returns {Omit<Example, "id">}
 */
function readExample(example, declarations) {
  const given = isObject(example) ? example : { goal: example };
  const { goal, steps } = readTask({ steps: [{ action: "FINISH" }], ...given }, toolbox(declarations));
  return { title: String(given.title ?? "").trim() || goal, goal, steps: given.steps ? steps : [] };
}

/**
 * @param {UserFile[]} files
 * @param {Declaration[]} [present] Tools that are there already.
 * @returns {{tools: Declaration[], examples: Example[]}} What the files add. One error lists all of a file's problems.
 */
export function readToolFiles(files, present = []) {
  const tools = [...present];
  /** @type {Example[]} */
  const examples = [];
  for (const file of files) {
    /** @param {string} problem */
    const refusal = (problem) => new TabshipError("input", `${file.name}: ${problem}`);
    const parsed = readJson(file);
    const document = { ...TOOLS_FORMAT, ...(Array.isArray(parsed) ? { tools: parsed } : Object(parsed)) };
    requireFormat(document, TOOLS_FORMAT, file.name);
    const { tools: listed, examples: goals = [] } = document;
    if (!Array.isArray(listed) || listed.length === 0) {
      throw refusal('this is not a file of tools. Write {"format": "tabship-tools", "version": 1, "tools": […]}.');
    }
    if (tools.length + listed.length > MAX_OWN_TOOLS) {
      throw refusal(`that makes ${tools.length + listed.length} tools of your own. Keep ${MAX_OWN_TOOLS} at most.`);
    }

    const taken = toolbox(tools).map(({ id }) => id);
    const problems = listed.flatMap((declaration, i) => {
      const id = declaration?.id;
      const found = [...declarationProblems(declaration), ...(taken.includes(id) ? ["another tool has this id"] : [])];
      if (id) taken.push(id);
      return found.map((problem) => `\n  tool ${i + 1}${typeof id === "string" ? ` (${id})` : ""}: ${problem}`);
    });
    if (problems.length > 0) throw refusal(`its tools cannot be used:${problems.join("")}`);
    tools.push(...listed);

    if (!Array.isArray(goals) || goals.length > MAX_EXAMPLES_IN_FILE) {
      throw refusal(`"examples" must list up to ${MAX_EXAMPLES_IN_FILE} goals.`);
    }
    for (const [i, example] of goals.entries()) {
      try {
        examples.push({ id: `own-${examples.length + 1}`, ...readExample(example, tools) });
      } catch (error) {
        throw error instanceof TabshipError ? refusal(`example ${i + 1}: ${error.message}`) : error;
      }
    }
  }
  return { tools: tools.slice(present.length), examples };
}
