/** Counts and exports the steps of runs. */

import { jsonText } from "../shared/json.js";
import { named, toJsonLd, toTurtle } from "../shared/rdf.js";
import { FINISH } from "../tools/conversation.js";

/** @import { RdfGraph, Thing } from "../shared/rdf.js" */
/** @import { Call, Run, Step } from "./types.js" */

const FORMAT = Object.freeze({ format: "tabship-agent-runs", version: 1 });

/** @param {Step} step One that was held, refused or stopped took none. */
export const toolTaken = ({ call, result }) => (result || call?.tool === FINISH ? call?.tool : undefined);

/** @param {Run[]} runs */
export function tally(runs) {
  const steps = runs.flatMap((run) => run.steps);
  /** @param {(step: Step) => unknown} holds */
  const having = (holds) => steps.filter(holds).length;
  return {
    model: having(({ decider }) => decider === "model"),
    engine: having(({ decider }) => decider === "engine"),
    person: having(({ decider }) => decider === "person"),
    allowed: having(({ confirmed }) => confirmed === true),
    refused: having(({ confirmed }) => confirmed === false),
  };
}

/**
 * All of each run, with every option's probability.
 * @param {Run[]} runs
 */
export const runsAsJson = (runs) => jsonText({ ...FORMAT, runs });

/** @param {Run[]} runs */
export const runsAsTurtle = (runs) => toTurtle(graphOf(runs));

/** @param {Run[]} runs */
export const runsAsJsonLd = (runs) => toJsonLd(graphOf(runs));

/**
 * @param {Run[]} runs
 * @returns {RdfGraph}
 */
function graphOf(runs) {
  /** @type {Thing[]} */
  const things = [];

  /**
   * @param {string} id
   * @param {string} type
   * @param {Thing["properties"]} properties Their names lack the prefix.
   */
  function add(id, type, properties) {
    const prefixed = Object.entries(properties).map(([name, value]) => [`agent:${name}`, value]);
    things.push({ id, types: [`agent:${type}`], properties: Object.fromEntries(prefixed) });
    return { id };
  }

  /** @type {(id: string, call: Call) => {id: string}} */
  const addCall = (id, { tool, args }) =>
    add(id, "Call", {
      tool,
      argument: Object.entries(args).map(([name, value]) => add(`${id}/${name}`, "Argument", { name, value })),
    });

  /** @type {(id: string, step: Step, position: number) => {id: string}} */
  const addStep = (id, { reading, proposal, reasons, engine, decider, call, confirmed, result }, position) =>
    add(id, "Step", {
      position,
      answeredFrom: reading.source,
      proposed: addCall(`${id}/proposed`, proposal),
      toolProbability: reading.answers.next_action.probabilities?.[proposal.tool],
      goalMetProbability: reading.answers.goal_met?.noul,
      heldBecause: reasons.map(({ text }) => text),
      engineOutput: engine?.output,
      decidedBy: decider,
      called: call && addCall(`${id}/called`, call),
      confirmed,
      observation: result?.text,
      failed: result?.failed,
      sample: result?.sample,
      source: result?.sources?.map(({ url }) => url),
    });

  add("agent:export", "Export", FORMAT);
  for (const { id: key, goal, risk, status, answer, steps } of runs) {
    const id = named("agent", "run", key);
    const step = steps.map((each, i) => addStep(`${id}/${i + 1}`, each, i + 1));
    add(id, "Run", { goal, risk, status, answer: answer?.text, step });
  }
  return { prefixes: { agent: "urn:tabship:agent:" }, things };
}
