/** Finds the thresholds that suit some judgements best. */

import { rates } from "./metrics.js";

/** @import { Judgement, Parameter, Settings } from "../types.js" */

export const DEFAULT_ERROR_CAP = 0.1;
/** With fewer in a split, a single row is more than the errors that are allowed by default. */
export const LEAST_ROWS = 10;

const MOST_ROUNDS = 4;
// Small enough that accuracy only settles ties in coverage.
const TIE_WEIGHT = 1e-6;
const NOISE = 1e-12;

/**
 * @param {Parameter[]} parameters
 * @returns {Settings}
 */
export const defaultsOf = (parameters) => Object.fromEntries(parameters.map(({ name, value }) => [name, value]));

/**
 * A parameter for each entry of `sliders`. Unless it says otherwise, it runs from 0 to 1 in hundredths.
 * @template {string} Name
 * @param {Readonly<Record<Name, unknown>>} defaults
 * @param {{[name in NoInfer<Name>]?: Partial<Parameter> & {label: string}}} sliders
 * @returns {Parameter[]}
 */
export const parametersFor = (defaults, sliders) =>
  Object.entries(sliders).map(([name, own]) => ({
    name,
    min: 0,
    max: 1,
    step: 0.01,
    value: Reflect.get(defaults, name),
    ...own,
  }));

/**
 * Asks for the most coverage at which no more than `errorCap` of the decisions acted on are wrong.
 * @param {number} errorCap
 * @returns {(judgements: Judgement[]) => number}
 */
export function cappedErrors(errorCap) {
  return (judgements) => {
    const { accuracy, coverage, actedAccuracy } = rates(judgements);
    const excess = 1 - (actedAccuracy ?? 1) - errorCap;
    return (excess > NOISE ? 1 + excess : -(coverage ?? 0)) - TIE_WEIGHT * (accuracy ?? 0);
  };
}

/**
 * Coordinate descent over the sliders' steps. A value moves only for a gain, and then to the middle of the steps that
 * gain most, since either end of them hugs a single case.
 * @param {Parameter[]} parameters
 * @param {Settings} start
 * @param {(settings: Settings) => number} costOf
 * @returns {Settings}
 */
export function descend(parameters, start, costOf) {
  let settings = start;
  let least = costOf(settings);
  for (let round = 0, moved = true; moved && round < MOST_ROUNDS; round++) {
    moved = false;
    for (const parameter of parameters) {
      const trials = stepsOf(parameter).map((value) => ({ ...settings, [parameter.name]: value }));
      const costs = trials.map(costOf);
      const lowest = Math.min(...costs);
      if (!(lowest < least - NOISE)) continue;
      const best = trials.filter((_, at) => costs[at] <= lowest + NOISE);
      [settings, least, moved] = [best[Math.floor(best.length / 2)], lowest, true];
    }
  }
  return settings;
}

/** @param {Parameter} parameter */
function stepsOf({ min, max, step }) {
  return Array.from({ length: Math.round((max - min) / step) + 1 }, (_, at) => Number((min + at * step).toFixed(9)));
}
