/** Scores each step of a labelled task, given the labelled steps before it. */

import { parametersFor } from "../shared/evaluation/fitting.js";
import { share } from "../shared/evaluation/metrics.js";
import { FINISH } from "../tools/conversation.js";
import { DEFAULT_SETTINGS, gate, NONE, propose, spellCall } from "./policy.js";
import { optionsFor } from "./spans.js";
import { readRisk, readStep, spansOf } from "./step-questions.js";
import { callOf, doneOf, isAccepted, matchesStep, readTask } from "./tasks.js";
import { toolbox } from "./toolbox.js";

/** @import { Evaluation, Judgement } from "../shared/types.js" */
/** @import { Tool } from "../tools/tool.js" */
/** @import { Task } from "./tasks.js" */
/** @import { Content } from "./toolbox.js" */
/** @import { Decider, Reading, Settings } from "./types.js" */

/** @typedef {{risk: number, readings: Reading[], offered: Record<string, boolean>[]}} Observation */

/**
 * @typedef {object} StepFacts
 * @property {string} task
 * @property {boolean} rightTool
 * @property {{offered: boolean, spanned: boolean, picked: string | null, right: boolean}[]} slots Of the labelled tool.
 *   `picked` is null unless the model chose that tool.
 */

/** @typedef {Judgement & StepFacts} StepJudgement */

// No threshold on the score lets a step with any other reason through.
const SCORE_REASONS = ["unsure-tool", "unsure-argument", "unsure-stop"];

/** @type {WeakMap<object, Tool[]>} Fitting judges every task many times over. */
const toolboxes = new WeakMap();

/** @param {Content} content */
function toolsOf({ tools, addedTools }) {
  const known = toolboxes.get(addedTools ?? tools) ?? toolbox([...tools, ...(addedTools ?? [])]);
  toolboxes.set(addedTools ?? tools, known);
  return known;
}

/**
 * @param {Task} task
 * @param {Decider} model
 * @param {Tool[]} tools
 * @returns {Promise<Observation>}
 */
async function observeTask({ goal, steps }, model, tools) {
  /** @type {Observation} */
  const observation = { risk: await readRisk(model, goal), readings: [], offered: [] };
  for (const [i, { action, args = {} }] of steps.entries()) {
    const history = steps.slice(0, i).map(doneOf);
    observation.readings.push(await readStep(model, tools, goal, history));
    const slots = tools.find(({ id }) => id === action)?.slots ?? [];
    const offered = slots
      .filter(({ kinds }) => kinds)
      .map((slot) => [
        slot.name,
        optionsFor(slot, spansOf(goal, history)).some((text) => isAccepted(text, args[slot.name])),
      ]);
    observation.offered.push(Object.fromEntries(offered));
  }
  return observation;
}

/**
 * @param {Task} task
 * @param {Observation} observation
 * @param {Partial<Settings>} settings
 * @param {Tool[]} tools
 * @returns {StepJudgement[]}
 */
function judgeTask({ id, goal, category, steps }, { risk, readings, offered }, settings, tools) {
  const changes = steps.some(({ action }) => tools.find((tool) => tool.id === action)?.sideEffect);
  return steps.map((step, i) => {
    const reading = readings[i];
    const proposal = propose(reading);
    const previous = i > 0 ? callOf(steps[i - 1]) : undefined;
    const { reasons, score } = gate(reading, { tools, risk, previous }, { ...DEFAULT_SETTINGS, ...settings });
    const slots = Object.entries(step.args ?? {}).map(([name, accepted]) => {
      const picked = proposal.tool === step.action ? (proposal.args[name] ?? NONE) : null;
      const spanned = Object.hasOwn(offered[i], name);
      return { spanned, offered: !spanned || offered[i][name], picked, right: isAccepted(picked ?? "", accepted) };
    });
    const signal =
      i === 0
        ? ["The goal changes something", { score: risk, positive: changes }]
        : ["The goal is met", { score: Number(reading.answers.goal_met.noul), positive: step.action === FINISH }];
    return {
      text: `${goal} (step ${i + 1})`,
      expected: spellCall(callOf(step)),
      got: spellCall(proposal),
      correct: matchesStep(proposal, step),
      confidence: reasons.every(({ code }) => SCORE_REASONS.includes(code)) ? score : 0,
      acted: reasons.length === 0,
      signals: Object.fromEntries([signal]),
      groups: { category: String(category ?? "none"), tool: step.action },
      task: id,
      rightTool: [step, ...(step.alt ?? [])].some(({ action }) => action === proposal.tool),
      slots,
    };
  });
}

/**
 * @param {StepJudgement[]} judgements
 * @returns {[string, string][]}
 */
function taskFigures(judgements) {
  const tasks = [...new Set(judgements.map(({ task }) => task))].map((id) =>
    judgements.filter(({ task }) => task === id),
  );
  const slots = judgements.flatMap((step) => step.slots);
  const asked = slots.filter(({ picked }) => picked !== null);
  const spanned = slots.filter((slot) => slot.spanned);
  const unoffered = asked.filter(({ offered }) => !offered);
  /** @param {(step: Judgement) => boolean} holds */
  const throughout = (holds) => share(tasks, (steps) => steps.every(holds));
  return [
    ["Tasks right, model alone", throughout(({ correct }) => correct)],
    ["Tasks right if held steps are put right", throughout(({ correct, acted }) => correct || !acted)],
    ["Right tool", share(judgements, ({ rightTool }) => rightTool)],
    ["Right argument, given the tool", share(asked, ({ right }) => right)],
    ["Right span on offer", share(spanned, ({ offered }) => offered)],
    ["NONE when it is not", share(unoffered, ({ picked }) => picked === NONE)],
  ];
}

const THRESHOLDS = parametersFor(DEFAULT_SETTINGS, {
  act: { label: "Score needed to act", hint: "By the tool, and by each of its arguments." },
  stop: { label: "Score needed to finish", hint: "By the model's belief that the goal is met.", min: 0.5 },
  risk: { label: "Risk that holds a read-only tool", hint: "A goal that changes something may call for another tool." },
});

/** @type {Evaluation[]} */
export const evaluations = [
  {
    id: "steps",
    title: "Steps",
    about:
      "Each step of a task is put to the model, given the labelled steps before it. It is right if its tool and every argument match the label. Picks are scored by probability, and no tool runs. The built-in tasks are model-labelled.",
    rows: (content) => content.tasks,
    readRow: (row, content) => readTask(row, toolsOf(content)),
    run: (task, models, content) => observeTask(task, models, toolsOf(content)),
    parameters: THRESHOLDS,
    judge: (task, observation, settings, content) => judgeTask(task, observation, settings, toolsOf(content)),
    figures: (judgements) => taskFigures(/** @type {StepJudgement[]} */ (judgements)),
  },
];
