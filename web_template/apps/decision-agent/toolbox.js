/** Reads users' files of tools, and puts those tools beside the built-in ones. */

import { TabshipError } from "../../lib/errors.js";
import { entriesOf } from "../../lib/families/agent/tools/definitions.js";
import { isObject } from "../shared/fields.js";
import { readJson, requireFormat } from "../shared/json.js";
import { declarationOf, isDefinition } from "../tools/definitions.js";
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
 * A catalogue is often made by a program, so a tool that cannot be served is named and does not cost the others.
 * @param {unknown} entry
 * @param {string[]} taken The ids in use.
 * @param {boolean} isFull
 * @returns {{title: string, cause: string, declaration?: Declaration}}
 */
function readDefinition(entry, taken, isFull) {
  const { title, cause, declaration } = declarationOf(entry);
  if (!declaration) return { title, cause };
  const { definition: _, ...declared } = declaration;
  const problems = [
    // With nothing to run, it needs no reply.
    ...declarationProblems({ ...declared, reply: declared.reply ?? (declared.table ? "" : "none") }),
    ...(taken.includes(declared.id) ? ["another tool has this name"] : []),
    ...(isFull ? [`there are ${MAX_OWN_TOOLS} tools of your own already, which is the limit`] : []),
  ];
  return problems.length > 0 ? { title, cause: problems.join("; ") } : { title, cause, declaration };
}

/**
 * @param {UserFile} file
 * @param {Declaration[]} present
 * @param {string[]} reserved
 * @returns {{tools: Declaration[], goals: unknown, warnings: string[]}}
 */
function readToolFile(file, present, reserved) {
  /** @param {string} problem */
  const refusal = (problem) => new TabshipError("input", `${file.name}: ${problem}`);
  const parsed = readJson(file);
  const document = { ...TOOLS_FORMAT, ...(Array.isArray(parsed) ? { tools: parsed } : Object(parsed)) };
  requireFormat(document, TOOLS_FORMAT, file.name);
  /** @type {any[]} */
  const listed = entriesOf(parsed);
  const isCatalogue = listed.some(isDefinition);
  if (listed.length === 0 || !(isCatalogue || Array.isArray(document.tools))) {
    throw refusal('this is not a file of tools. Write {"format": "tabship-tools", "version": 1, "tools": […]}.');
  }
  if (!isCatalogue && present.length + listed.length > MAX_OWN_TOOLS) {
    throw refusal(`that makes ${present.length + listed.length} tools of your own. Keep ${MAX_OWN_TOOLS} at most.`);
  }

  const taken = toolbox(present).map(({ id }) => id);
  /** @type {{tools: Declaration[], problems: string[], leftOut: string[]}} */
  const { tools, problems, leftOut } = { tools: [], problems: [], leftOut: [] };
  for (const [i, entry] of listed.entries()) {
    const isFull = present.length + tools.length >= MAX_OWN_TOOLS;
    if (isDefinition(entry)) {
      const { title, cause, declaration } = readDefinition(entry, [...taken, ...reserved], isFull);
      if (declaration) tools.push(declaration);
      else leftOut.push(`tool ${i + 1}${title} can never be called: ${cause}`);
      taken.push(declaration?.id ?? "");
      continue;
    }
    const id = entry?.id;
    const found = [...declarationProblems(entry), ...(id && taken.includes(id) ? ["another tool has this id"] : [])];
    if (isFull) found.push(`it is one more than the ${MAX_OWN_TOOLS} tools of your own that an app takes`);
    problems.push(...found.map((problem) => `tool ${i + 1}${typeof id === "string" ? ` (${id})` : ""}: ${problem}`));
    taken.push(id);
    tools.push(entry);
  }
  if (problems.length > 0 || tools.length === 0) {
    throw refusal(["its tools cannot be used:", ...problems, ...leftOut].join("\n  "));
  }
  const unrun = tools.filter(({ reply }) => reply === undefined).map(({ id }) => id);
  const warnings = leftOut.map((line) => `${file.name}: ${line}. It is left out.`);
  if (unrun.length > 0) {
    const remedy = 'To run one, give it a "request", or a "reply" with or without a "table".';
    warnings.push(`${file.name}: nothing runs ${unrun.join(", ")}, so a call only shows its arguments. ${remedy}`);
  }
  return { tools, goals: listed[0] === parsed ? [] : (document.examples ?? []), warnings };
}

/**
 * @param {UserFile[]} files
 * @param {Declaration[]} [present] Tools that are there already.
 * @param {string[]} [reserved] Further ids that a catalogue's tools cannot have.
 * @returns {{tools: Declaration[], examples: Example[], warnings: string[]}} What the files add. One error lists all of
 *   a file's problems.
 */
export function readToolFiles(files, present = [], reserved = []) {
  const tools = [...present];
  /** @type {Example[]} */
  const examples = [];
  const warnings = [];
  for (const file of files) {
    /** @param {string} problem */
    const refusal = (problem) => new TabshipError("input", `${file.name}: ${problem}`);
    const { goals, ...read } = readToolFile(file, tools, reserved);
    tools.push(...read.tools);
    warnings.push(...read.warnings);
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
  return { tools: tools.slice(present.length), examples, warnings };
}
