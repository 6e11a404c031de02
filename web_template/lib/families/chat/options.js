/** Checks a generation's options, and fills in their defaults. */

import { optionReader, plain, refusal } from "../arguments.js";
import { compileSchema } from "./schema.js";

/** @typedef {[initial: number, accepts: (value: number) => boolean, wanted: string]} NumberRule */

/** @param {number} value */
const isCount = (value) => Number.isInteger(value) && value >= 1;

const NUMBERS = Object.freeze(
  /** @satisfies {Record<string, NumberRule>} */ ({
    maxTokens: [256, isCount, "a whole number from 1 up"],
    temperature: [0, (value) => value >= 0, "a number from 0 up"],
    topK: [50, isCount, "a whole number from 1 up"],
    topP: [1, (value) => value > 0 && value <= 1, "a number above 0, up to 1"],
    repetitionPenalty: [1, (value) => value > 0, "a number above 0"],
    seed: [Number.NaN, Number.isInteger, "a whole number"],
  }),
);

/** @typedef {ReturnType<typeof readSettings>} Settings */

/** @param {unknown} options */
export function readSettings(options) {
  const option = optionReader(options, [...Object.keys(NUMBERS), "stop", "schema"]);

  /** @param {keyof typeof NUMBERS} name */
  function number(name) {
    const [initial, accepts, wanted] = NUMBERS[name];
    if (option(name) === null) return initial;
    const value = plain(option(name));
    if (!Number.isFinite(value) || !accepts(value)) throw refusal(name, option(name), `give ${wanted}`);
    return /** @type {number} */ (value);
  }

  const stop = option("stop") ?? [];
  if (!Array.isArray(stop) || !stop.every((text) => typeof text === "string" && text !== "")) {
    throw refusal("stop", stop, "give an array of texts, none of them empty");
  }
  const schema = option("schema");
  if (schema !== null && stop.length > 0) throw refusal("stop", stop, "it could cut the JSON of `schema` short");
  const seed = number("seed");
  return {
    maxTokens: number("maxTokens"),
    temperature: number("temperature"),
    topK: number("topK"),
    topP: number("topP"),
    repetitionPenalty: number("repetitionPenalty"),
    seed: Number.isNaN(seed) ? Math.floor(Math.random() * 2 ** 32) : seed,
    stop: /** @type {string[]} */ (stop),
    grammar: schema === null ? null : compileSchema(plain(schema)),
  };
}
