/** The agent family: LocalAgent's byte-level models, which turn a prompt into tool calls without generating text. */

import { TabshipError } from "../../errors.js";
import { areFinite } from "../finite.js";
import { Catalogue } from "./catalogue.js";
import { Heads } from "./heads.js";
import { readOptions, readPrompt, rollOut } from "./planner.js";
import { createReader } from "./reader.js";
import { decideStep } from "./step.js";
import { Trace } from "./trace.js";
import { frame } from "./transcript.js";

/** @import { Create, FamilyContext } from "../../types.js" */
/** @import { AgentModel } from "./model.js" */
/** @import { PlanStep, Step } from "./planner.js" */
/** @import { Tool } from "./tools/definitions.js" */

/** @typedef {{d_model: number, max_seq_len: number, hash_width: number, tools: Tool[]}} Meta */

const BYTE_VALUES = 256;

class NotFiniteError extends TabshipError {
  constructor() {
    super("backend", "The model's output is not finite. Load it with another backend or variant.");
  }
}

/** @type {Create<AgentModel>} */
export async function create(context) {
  /** @type {Meta} */
  const meta = context.meta;
  const { heads, catalogue } = await readHeads(context);
  const read = createReader(context);
  // With a cache of its own, so that a warm-up between a plan's steps does not cost the plan what it has read.
  const readAside = createReader(context);

  /** @param {unknown} prompt */
  function checked(prompt) {
    const text = readPrompt(prompt);
    const size = frame(text).ids.length;
    if (size <= meta.max_seq_len) return text;
    const sizes = `${size} bytes with its markers, and this model reads at most ${meta.max_seq_len}`;
    throw new TabshipError("input", `The prompt is too long: ${sizes}. Shorten it.`);
  }

  /** @type {(prompt: unknown, history?: PlanStep[]) => ReturnType<typeof frame>} */
  const transcript = (prompt, history) => frame(checked(prompt), history);

  /**
   * @param {unknown} prompt
   * @param {PlanStep[]} history
   * @param {Trace} [trace]
   * @returns {Promise<Step | null>} Null when the history does not fit.
   */
  async function takeStep(prompt, history, trace) {
    const { ids, passages } = transcript(prompt, history);
    if (ids.length > meta.max_seq_len) return null;
    const { hidden, logits } = await read(ids, trace !== undefined);
    const finite = areFinite(hidden) && (!logits || areFinite(logits));
    const features = new Float64Array(hidden.subarray(-meta.d_model));
    if (!finite) features.fill(Number.NaN);
    if (logits) trace?.beginStep(ids, { logits, hidden }, heads.routeLogits(features));
    if (!finite) throw new NotFiniteError();
    if (logits) trace?.observe("next byte", Array.from(logits.subarray(-BYTE_VALUES)));
    const usedBefore = history.flatMap((step) => Object.values(step.spans));
    return decideStep({ passages, hidden, features, usedBefore, observe: trace?.observe }, heads, catalogue);
  }

  return {
    // A prompt that passes its check fits.
    dispatch: (prompt) => /** @type {Promise<Step>} */ (takeStep(prompt, [])),

    /** The next step of a plan. Nothing is kept between calls, so plans may interleave or be abandoned. */
    planStep: (prompt, history) => takeStep(prompt, /** @type {PlanStep[]} */ (history)),

    /** A plan with simulated results, and the raw numbers behind it. */
    async trace(prompt, _questions, options) {
      const settings = readOptions(options, ["maxSteps"]);
      const trace = new Trace();
      try {
        return trace.outcome(await rollOut((history) => takeStep(prompt, history, trace), settings));
      } catch (error) {
        if (error instanceof NotFiniteError) return trace.outcome(null);
        throw error;
      }
    },

    /** The `tokens` of a trace's first decision, without running the graph. */
    async tokenIds(prompt, _questions, options) {
      readOptions(options, ["maxSteps"]);
      return [Array.from(transcript(prompt).ids)];
    },

    /** The last row of logits and then the last hidden row, neither of which depends on the tools. */
    async probe(prompt) {
      const { hidden, logits } = await read(transcript(prompt).ids, true);
      return [...(logits?.subarray(-BYTE_VALUES) ?? []), ...hidden.subarray(-meta.d_model)];
    },

    async warmUp(prompt) {
      await readAside(transcript(prompt).ids, false);
    },

    tools: async () => catalogue.tools,

    async addTool(definition) {
      await catalogue.add(definition);
      return catalogue.tools;
    },

    async removeTool(name) {
      catalogue.remove(name);
      return catalogue.tools;
    },
  };
}

/** @param {FamilyContext} context */
async function readHeads({ meta, readJson, fetchAsset }) {
  const [pointer, dispatch] = await Promise.all([readJson("heads.json"), readJson("dispatch_heads.json")]);
  return {
    heads: new Heads(pointer.pointer_head, dispatch),
    catalogue: new Catalogue(meta.tools, dispatch.dense_selector.tool_matrix, meta.hash_width, fetchAsset),
  };
}
