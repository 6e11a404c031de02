/** The chat's part in `tabship bundle`. It reads the same files of tools as the decision agent. */

import { TabshipError } from "../../lib/errors.js";
import { callOf } from "../decision-agent/tasks.js";
import { readToolFiles } from "../decision-agent/toolbox.js";
import { checkCall } from "../tools/tool.js";
import { NO_TOOL } from "./planner-examples.js";
import { chatTools } from "./toolbox.js";

const EXAMPLES = [
  { text: "What is 17.5% of 2,480?", tool: "calculator" },
  { text: "What day is it today?", tool: "time" },
  { text: "Who was Alan Turing?", tool: "wikipedia" },
  { text: "Will it rain in Porto tomorrow?", tool: "weather" },
  { text: "Write two lines about the moon.", tool: NO_TOOL },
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
  const all = [...own.examples.map(({ goal, steps }) => ({ text: goal, tool: steps[0]?.action })), ...EXAMPLES];
  const online = all.filter(({ tool }) => tools.some(({ id, service }) => id === tool && service));
  const [examples, networkExamples] = [all, online].map((list) => list.map(({ text }) => text));
  return {
    content: { tools: own.tools, shots, examples, networkExamples },
    hosts: tools.flatMap(({ service }) => service?.origins ?? []),
    warnings: [...own.warnings, ...warnings],
  };
}
