/** The chat's part in `tabship bundle`. It reads the same files of tools as the decision agent. */

import { TabshipError } from "../../lib/errors.js";
import { callOf } from "../decision-agent/tasks.js";
import { readToolFiles } from "../decision-agent/toolbox.js";
import { checkCall } from "../tools/tool.js";
import { NO_TOOL } from "./planner-examples.js";
import { chatTools } from "./toolbox.js";

const EXAMPLES = [
  "What is 17.5% of 2,480?",
  "What day is it today?",
  "Who was Alan Turing?",
  "Will it rain in Porto tomorrow?",
  "Write two lines about the moon.",
];

/** @param {import("../shared/types.js").UserFile[]} files */
export async function prepare(files) {
  const builtIn = [NO_TOOL, ...chatTools().map(({ id }) => id)];
  const own = readToolFiles(files, [], builtIn);
  const clash = own.tools.find(({ id }) => builtIn.includes(id));
  if (clash)
    throw new TabshipError("input", `The chat app has its own use for the id "${clash.id}". Rename that tool.`);

  const tools = chatTools(own.tools);
  const shots = own.examples.flatMap(({ goal, steps: [first] }) => {
    const call = first && checkCall(callOf(first), tools).call;
    return call ? [{ text: goal, ...call }] : [];
  });
  const warnings = own.tools
    .filter(({ id }) => !shots.some(({ tool }) => tool === id))
    .map(({ id }) => `No example has ${id} as its first step, so the chat is shown made-up calls to it.`);
  return {
    content: { tools: own.tools, shots, examples: [...own.examples.map(({ goal }) => goal), ...EXAMPLES] },
    hosts: tools.flatMap(({ service }) => service?.origins ?? []),
    warnings: [...own.warnings, ...warnings],
  };
}
