/** The chat's part in `tabship bundle`. It reads the same files of tools as the decision agent. */

import { TabshipError } from "../../lib/errors.js";
import { callOf } from "../decision-agent/tasks.js";
import { readToolFiles } from "../decision-agent/toolbox.js";
import { checkCall, tierOf } from "../tools/tool.js";
import { NO_TOOL } from "./planner-examples.js";
import { chatTools } from "./toolbox.js";

const EXAMPLES = [
  { text: "What is 17.5% of 2,480?", tool: "calculator" },
  { text: "What day is it today?", tool: "time" },
  { text: "Who was Alan Turing?", tool: "wikipedia" },
  { text: "Will it rain in Porto tomorrow?", tool: "weather" },
  { text: "Search the web for night trains to Vienna.", tool: "web_search" },
  { text: "Summarise https://www.w3.org/TR/webgpu/", tool: "read_page" },
  { text: "Write two lines about the moon.", tool: NO_TOOL },
];

/**
 * @param {import("../shared/types.js").UserFile[]} files
 * @param {{gateway?: boolean}} [settings]
 */
export async function prepare(files, { gateway = false } = {}) {
  // No tool is run here, so any address will do for the site's.
  const options = gateway ? { gateway: "https://site.invalid/" } : {};
  const builtIn = [NO_TOOL, ...chatTools([], options).map(({ id }) => id)];
  const own = readToolFiles(files, [], builtIn);
  const clash = own.tools.find(({ id }) => builtIn.includes(id));
  if (clash)
    throw new TabshipError("input", `The chat app has its own use for the id "${clash.id}". Rename that tool.`);

  const tools = chatTools(own.tools, options);
  const shots = own.examples.flatMap(({ goal, steps: [first] }) => {
    const call = first && checkCall(callOf(first), tools).call;
    return call ? [{ text: goal, ...call }] : [];
  });
  const warnings = own.tools
    .filter(({ id }) => !shots.some(({ tool }) => tool === id))
    .map(({ id }) => `No example has ${id} as its first step, so the chat is shown made-up calls to it.`);
  const examples = [
    ...own.examples.map(({ goal, steps }) => ({ text: goal, tool: steps[0]?.action })),
    ...EXAMPLES.filter(({ tool }) => builtIn.includes(tool)),
  ];
  return {
    content: { tools: own.tools, shots, examples, gateway },
    hosts: tools.filter((tool) => tierOf(tool) === "network").flatMap(({ service }) => service?.origins ?? []),
    warnings: [...own.warnings, ...warnings],
  };
}
