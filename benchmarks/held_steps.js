/** The browser's side of held_steps.py. */

import { consult } from "../web_template/apps/decision-agent/chat-engine.js";
import { DEFAULT_SETTINGS, gate, propose, toolbox } from "../web_template/apps/decision-agent/index.js";
import { readRisk, readStep } from "../web_template/apps/decision-agent/step-questions.js";
import { callOf, doneOf, matchesStep, readTask } from "../web_template/apps/decision-agent/tasks.js";
import { load } from "../web_template/lib/tabship.js";

/** @import { Model } from "../web_template/lib/tabship.js" */

const tools = toolbox([]);
/** @type {Model} */
let decider;
/** @type {Model} */
let generator;

/** @param {{decider: string, engine: string, backend: import("../web_template/lib/types.js").Backend}} job */
export async function start({ backend, ...sites }) {
  decider = await load(sites.decider, { backend });
  generator = await load(sites.engine, { backend });
  return [decider.info, generator.info];
}

/**
 * Each step is given the labelled steps before it, so no tool is run.
 * @param {{task: unknown}} job
 */
export async function settleHeldSteps({ task }) {
  const { goal, steps } = readTask(task, tools);
  const risk = await readRisk(decider, goal);
  const held = [];
  for (const [index, labelled] of steps.entries()) {
    const reading = await readStep(decider, tools, goal, steps.slice(0, index).map(doneOf));
    const previous = index > 0 ? callOf(steps[index - 1]) : undefined;
    const { reasons } = gate(reading, { tools, risk, previous }, DEFAULT_SETTINGS);
    if (reasons.length === 0) continue;
    const step = { reading, settings: DEFAULT_SETTINGS, proposal: propose(reading), reasons };
    const startedAt = performance.now();
    const { call, output } = await consult(generator, step, tools, () => {});
    held.push({
      goal,
      expected: callOf(labelled),
      proposal: step.proposal,
      output,
      ms: performance.now() - startedAt,
      proposalRight: matchesStep(step.proposal, labelled),
      valid: call !== null,
      right: call !== null && matchesStep(call, labelled),
    });
  }
  return held;
}
