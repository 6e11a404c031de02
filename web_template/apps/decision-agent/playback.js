/** Plays an example with tools that reach nothing and change nothing, so that it goes the same way every time. */

import { ASK_USER, FINISH } from "../tools/conversation.js";
import { memoryNotes } from "../tools/notes.js";
import { argumentProblems, ToolError } from "../tools/tool.js";
import { perform } from "./agent.js";
import { isRepeat, propose } from "./policy.js";
import { readRisk, readStep } from "./step-questions.js";
import { callOf, doneOf, matchesStep } from "./tasks.js";
import { toolbox } from "./toolbox.js";

/** @import { Declaration } from "../tools/declared.js" */
/** @import { Tool } from "../tools/tool.js" */
/** @import { Task } from "./tasks.js" */
/** @import { Call, Decider, Done } from "./types.js" */

const SAMPLE_NOTES = Object.freeze([
  "The bike lock code is 4172",
  "The boiler service is on 12 March 2027",
  "Buy printer paper and stamps",
]);
const SAMPLE_TIME = "2027-01-15T09:30";
const READS_SAMPLES = /^(?:note_(?:search|save|delete)|date_math)$/;
const MAX_STEPS_ASTRAY = 1;
const MAX_STEPS_UNGUIDED = 3;

/**
 * Local tools really run, each time on the same notes and the same day. The others give the example's own replies.
 * @param {Pick<Task, "steps">} example
 * @param {Declaration[]} declarations
 * @returns {Tool[]}
 */
export function sampleTools({ steps }, declarations) {
  const fresh = () =>
    toolbox(declarations, { notes: memoryNotes([...SAMPLE_NOTES]), now: () => new Date(SAMPLE_TIME) });
  return fresh().map((tool, i) => ({
    ...tool,
    async run(args) {
      if (!tool.service && tool.id !== ASK_USER)
        return { ...(await fresh()[i].run(args)), sample: READS_SAMPLES.test(tool.id) };
      const step = steps.find((known) => known.action === tool.id && matchesStep({ tool: tool.id, args }, known));
      if (!step) throw new ToolError("This example has no sample reply to that call.");
      const { text, failed } = doneOf(step).result;
      if (failed) throw new ToolError(text);
      return { text, sample: true };
    },
  }));
}

/**
 * The example's own next step, while the run has kept to its path.
 * @param {Pick<Task, "steps">} example
 * @param {Done[]} history
 */
export function intendedCall({ steps }, history) {
  const next = steps[history.length];
  return next && history.every(({ call }, i) => matchesStep(call, steps[i])) ? callOf(next) : null;
}

/**
 * Asks what a visitor's playback can need: the example's path, and a little way down each turn that the model takes
 * from it.
 * @param {Decider} model
 * @param {Task} example
 * @param {Declaration[]} declarations
 */
export async function explore(model, example, declarations) {
  const tools = sampleTools(example, declarations);
  /**
   * @param {Done[]} history
   * @param {number} stepsLeft Of those that leave the example's path.
   */
  async function visit(history, stepsLeft) {
    const proposal = propose(await readStep(model, tools, example.goal, history));
    const intended = intendedCall(example, history);
    /** @type {[Call | null, number][]} */
    const turns = [[intended, stepsLeft]];
    if (!isRepeat(proposal, intended ?? undefined)) turns.push([proposal, stepsLeft - 1]);
    for (const [call, left] of turns) {
      const tool = tools.find(({ id }) => id === call?.tool);
      if (!call || !tool || left < 0 || tool.id === FINISH || isRepeat(call, history.at(-1)?.call)) continue;
      if (argumentProblems(tool, call.args).length > 0) continue;
      await visit([...history, { call, result: await perform(tool, call) }], left);
    }
  }
  await readRisk(model, example.goal);
  await visit([], example.steps.length > 0 ? MAX_STEPS_ASTRAY : MAX_STEPS_UNGUIDED);
}
