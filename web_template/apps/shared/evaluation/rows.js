/** Reads a labelled set, and parts it into the rows that thresholds are fitted on and those that they are tested on. */

import { TabshipError } from "../../../lib/errors.js";
import { Checker, isObject } from "../fields.js";
import { readList } from "../json.js";

/** @import { Evaluation, UserFile } from "../types.js" */

/** @typedef {"fit" | "test"} Split */

export const MAX_ROWS = 2000;

/** @type {Map<unknown, Split>} */
const SPLITS = new Map([
  ["dev", "fit"],
  ["fit", "fit"],
  ["train", "fit"],
  ["test", "test"],
]);
export const SPLIT_NAMES = Object.freeze([...SPLITS.keys()].map(String));

/**
 * @param {Evaluation} evaluation
 * @param {UserFile} file
 * @param {any} content
 */
export function readLabelledSet(evaluation, file, content) {
  const { readSet, readRow } = evaluation;
  const given = readSet ? readSet(file, content) : readList(file);
  if (given.length === 0 || given.length > MAX_ROWS) {
    throw new TabshipError("input", `${file.name} has ${given.length} rows. A labelled set has 1 to ${MAX_ROWS}.`);
  }
  const checker = new Checker();
  const ids = new Set();
  const rows = given.map((row, at) => {
    try {
      if (!isObject(row)) throw new TabshipError("input", "It must be an object.");
      const { split } = row;
      if (isObject(row.id) || Array.isArray(row.id))
        throw new TabshipError("input", "Its id must be text or a number.");
      const id = String(row.id ?? `row ${at + 1}`);
      if (ids.has(id)) throw new TabshipError("input", `The id "${id}" is taken.`);
      ids.add(id);
      if (split && !SPLITS.has(split)) {
        throw new TabshipError(
          "input",
          `"split" must be dev or test, or be left out, and is ${JSON.stringify(split)}.`,
        );
      }
      return { ...(readRow && !readSet ? readRow({ ...row, id }, content) : row), id, split };
    } catch (error) {
      if (!(error instanceof TabshipError)) throw error;
      return checker.problems.push(`Row ${at + 1}: ${error.message.replaceAll("\n", " ")}`);
    }
  });
  checker.finish(file.name);
  return rows;
}

/**
 * Rows that name no split are halved, in an order that only their ids decide.
 * @param {{id: unknown, split?: unknown}[]} rows
 * @returns {Split[]}
 */
export function splitsOf(rows) {
  const shuffled = rows.filter(({ split }) => !SPLITS.has(split)).sort((a, b) => hashOf(a.id) - hashOf(b.id));
  const forFitting = new Set(shuffled.slice(0, Math.floor(shuffled.length / 2)));
  return rows.map((row) => SPLITS.get(row.split) ?? (forFitting.has(row) ? "fit" : "test"));
}

/** @param {unknown} id */
function hashOf(id) {
  let hash = 0;
  for (const letter of `${id}.`) hash = Math.imul(hash ^ (hash >>> 15) ^ letter.charCodeAt(0), 0x9e3779b1);
  return hash;
}
