/** Collects the problems of one definition, and the links between its nodes. */

import { TEXT } from "../../shared/fields.js";

/** @import { Problem } from "../types.js" */

export const LIMITS = Object.freeze({ nodes: 100, connections: 400, options: 100, steps: 32, examples: 200 });

const MOST_CHARACTERS_QUOTED = 60;

/** @param {unknown} value */
export const isText = (value) => TEXT.accepts(value);
/** @type {(value: unknown) => boolean} */
export const isGiven = (value) => value !== undefined && value !== null;

/** @param {unknown} value */
export function quote(value) {
  const text = JSON.stringify(value);
  return text.length > MOST_CHARACTERS_QUOTED ? `${text.slice(0, MOST_CHARACTERS_QUOTED)}…` : text;
}

/** @param {readonly string[]} values */
export const either = (values) => new Intl.ListFormat("en-GB", { type: "disjunction" }).format(values.map(quote));

export class Findings {
  /** @type {Problem[]} */
  problems = [];
  /** @type {Map<string, Set<string>>} */
  targets = new Map();

  /**
   * @param {string} at
   * @param {string} message
   * @param {Problem["level"]} [level]
   */
  add(at, message, level = "error") {
    this.problems.push({ level, at, message });
  }

  /**
   * @param {boolean} holds
   * @param {string} at
   * @param {unknown} value
   * @param {string} wanted To follow "must be".
   */
  require(holds, at, value, wanted) {
    if (!holds) this.add(at, `is ${isGiven(value) ? quote(value) : "missing"}, and must be ${wanted}.`);
    return holds;
  }

  /**
   * @param {Record<string, unknown>} holder
   * @param {string} prefix
   * @param {string[]} names
   */
  optionalTexts(holder, prefix, names) {
    for (const name of names)
      this.require(typeof (holder[name] ?? "") === "string", prefix + name, holder[name], "text");
  }

  /**
   * A misspelt `minConfidence` would otherwise open a gate in silence.
   * @param {object} holder
   * @param {string} prefix
   * @param {string[]} known
   */
  unknownFields(holder, prefix, known) {
    for (const name of Object.keys(holder).filter((key) => !known.includes(key))) {
      this.add(prefix + name, `is ignored. The fields here are ${known.join(", ")}.`, "warning");
    }
  }

  /**
   * @param {string | null} from
   * @param {string} at
   * @param {any} target
   */
  link(from, at, target) {
    if (!this.require(isText(target), at, target, "the id of a node")) return;
    if (!this.targets.has(target)) this.add(at, `leads to ${quote(target)}, which is not a node.`);
    else if (from !== null) this.targets.get(from)?.add(target);
  }
}
