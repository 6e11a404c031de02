/** Everything that the loop says to the model. */

import { escaped, sampleCall, spellCall } from "./calls.js";

/** @import { Message, Tool } from "./types.js" */

export const FINISH = "finish";
const MAX_RESULT_CHARACTERS = 2000;

/** @type {(content: string) => Message} */
const fromUser = (content) => ({ role: "user", content });
/** @type {(content: string) => Message} */
export const fromModel = (content) => ({ role: "assistant", content });
/** @param {string} task */
const taskMessage = (task) => fromUser(`Task: ${task}`);

/**
 * It is escaped, so that a page which a tool fetched cannot close the element and speak as the user.
 * @param {string} result
 * @param {boolean} [failed]
 */
export function resultMessage(result, failed) {
  const tag = failed ? "error" : "result";
  const shown = result.length > MAX_RESULT_CHARACTERS ? `${result.slice(0, MAX_RESULT_CHARACTERS)}…` : result;
  return fromUser(`<${tag}>${escaped(shown.toWellFormed())}</${tag}>`);
}

/**
 * @param {string} problem
 * @param {Tool[]} tools Those that the model may have meant.
 * @param {string} task
 */
export function correction(problem, tools, task) {
  const forms = tools.map((tool) => spellCall(sampleCall(tool)));
  return fromUser([`${problem} Reply with one call, in this form:`, ...forms, `Task: ${task}`].join("\n"));
}

/**
 * @param {Tool[]} tools One of them is `finish`.
 * @param {string} task
 * @returns {Message[]}
 */
export function opening(tools, task) {
  const rules = [
    "You do tasks with tools. Reply with exactly one tool call in XML, and then wait for its result.",
    `When you know the answer, call ${FINISH}. The tools are:`,
    ...tools.map((tool) => `${tool.name}: ${tool.description}\n${spellCall(sampleCall(tool))}`),
  ];
  const [answerKey] = tools.flatMap((tool) => (tool.name === FINISH ? Object.keys(sampleCall(tool).args) : []));
  const examples = tools.flatMap(({ name, examples = [] }) =>
    examples.flatMap(({ task, args = {}, result, answer }) => [
      taskMessage(task),
      fromModel(spellCall({ name, args })),
      resultMessage(result),
      fromModel(spellCall({ name: FINISH, args: answerKey ? { [answerKey]: answer } : {} })),
    ]),
  );
  return [{ role: "system", content: rules.join("\n") }, ...examples, taskMessage(task)];
}
