/** Checks a generation's options, and fills in the checkpoint's own. */

import { optionReader, plain, refusal } from "../arguments.js";
import { TEMPLATE_OPTIONS } from "./conversation.js";
import { compileSchema } from "./schema.js";

/** @import { GenerationSettings } from "./types.js" */

/** @typedef {[accepts: (value: number) => boolean, wanted: string]} NumberRule */

/** @param {number} value */
const isCount = (value) => Number.isInteger(value) && value >= 1;

const NUMBERS = Object.freeze(
  /** @satisfies {Record<string, NumberRule>} */ ({
    maxTokens: [isCount, "a whole number from 1 up"],
    temperature: [(value) => value >= 0, "a number from 0 up"],
    topK: [isCount, "a whole number from 1 up"],
    topP: [(value) => value > 0 && value <= 1, "a number above 0, up to 1"],
    repetitionPenalty: [(value) => value > 0, "a number above 0"],
    seed: [Number.isInteger, "a whole number"],
  }),
);

/** @typedef {ReturnType<typeof readSettings>} Settings */

export const OPTIONS = [...Object.keys(NUMBERS), "stop", "schema", ...TEMPLATE_OPTIONS];

/**
 * @param {unknown} options
 * @param {Partial<GenerationSettings> | null} [generation]
 */
export function readSettings(options, generation) {
  const [option, own] = [optionReader(options, OPTIONS), generation ?? {}];

  /** @param {keyof typeof NUMBERS} name */
  function number(name) {
    const [accepts, wanted] = NUMBERS[name];
    if (option(name) === null) return null;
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
  return {
    maxTokens: number("maxTokens"),
    temperature: number("temperature") ?? (own.do_sample ? (own.temperature ?? 1) : 0),
    topK: number("topK") ?? ((own.top_k ?? 50) || Number.POSITIVE_INFINITY),
    topP: number("topP") ?? own.top_p ?? 1,
    cutoffs: own,
    repetitionPenalty: number("repetitionPenalty"),
    seed: number("seed") ?? Math.floor(Math.random() * 2 ** 32),
    stop: /** @type {string[]} */ (stop),
    grammar: schema === null ? null : compileSchema(plain(schema)),
  };
}
