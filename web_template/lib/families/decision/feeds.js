/** Groups sequences into runs of the graph, builds each run's inputs and reads its outputs. */

import { groupsOf, int32, int64, longest, pad, rowOf, runAll, tokenCount } from "../batches.js";

/** @import { FamilyContext, Tensor } from "../../types.js" */
/** @import { Meta } from "./meta.js" */
/** @import { Sequence } from "./sequence.js" */

/**
 * What the graph made of one sequence.
 * @typedef {object} Output
 * @property {Sequence} sequence
 * @property {number[]} logits One for each slot.
 * @property {number[]} actLogits
 */

/**
 * @typedef {object} Target
 * @property {(sequences: Sequence[], meta: Meta) => boolean} fits Whether one run can take all of these.
 * @property {(sequences: Sequence[], meta: Meta) => Record<string, Tensor>} feeds
 */

const PORTABLE_ROWS_PER_RUN = 4;

/**
 * The graph compares the best two options, so it needs two columns even when no question has that many.
 * @param {Sequence[]} sequences
 */
function slotCount(sequences) {
  return Math.max(2, ...sequences.map(({ head }) => head.markers.length));
}

/**
 * @param {Sequence[]} sequences
 * @param {number} slots
 */
function markerMask(sequences, slots) {
  return sequences.flatMap(({ head }) => pad(Array(head.markers.length).fill(1), slots));
}

/** @type {Target} Sequences lie end to end in one row, so that no work is spent on padding. */
const WEB = {
  fits: (sequences, meta) => tokenCount(sequences) <= meta.row_len,

  feeds(sequences, meta) {
    const slots = slotCount(sequences);
    /** @type {number[]} */
    const readRows = [];
    const clsIndex = [];
    const markerIndex = [];
    let length = 0;
    for (const { head, tokens } of sequences) {
      clsIndex.push(readRows.push(length) - 1);
      const indices = head.markers.map((marker) => readRows.push(length + marker) - 1);
      markerIndex.push(...pad(indices, slots));
      length += tokens.length;
    }
    /** @param {(sequence: Sequence, index: number) => number[]} values */
    const row = (values, tensor = int32) =>
      tensor(/** @type {number[]} */ ([]).concat(...sequences.map(values)), [1, length]);
    return {
      input_ids: row((s) => s.tokens),
      position_ids: row((s) => s.positions),
      rotary_positions: row((s) => s.positions, int64),
      segment_ids: row((s, index) => s.tokens.map(() => index)),
      qtype: row((s) => s.tokens.map(() => s.typeId)),
      ...(meta.option_layout === "parallel" && { option_ids: row((s) => s.optionIds) }),
      read_rows: int32(readRows, [readRows.length]),
      cls_index: int32(clsIndex, [sequences.length]),
      marker_index: int32(markerIndex, [sequences.length, slots]),
      marker_mask: { data: Float32Array.from(markerMask(sequences, slots)), dims: [sequences.length, slots] },
    };
  },
};

/** @type {Target} A batch padded on the right, as the `laya` package feeds it. */
const PORTABLE = {
  fits: (sequences, meta) => sequences.length * longest(sequences) <= PORTABLE_ROWS_PER_RUN * meta.row_len,

  feeds(sequences, meta) {
    const slots = slotCount(sequences);
    /** @type {(values: (sequence: Sequence) => number[], width: number, filler?: number) => Tensor} */
    const batch = (values, width, filler) => {
      const padded = sequences.flatMap((sequence) => pad(values(sequence), width, filler));
      return int64(padded, [sequences.length, width]);
    };
    const length = longest(sequences);
    const typeIds = sequences.map((s) => s.typeId);
    return {
      input_ids: batch((s) => s.tokens, length, meta.special_tokens.pad),
      attention_mask: batch((s) => s.tokens.map(() => 1), length),
      marker_pos: batch((s) => s.head.markers, slots),
      marker_mask: { data: Uint8Array.from(markerMask(sequences, slots)), dims: [sequences.length, slots] },
      qtype: int64(typeIds, [sequences.length]),
      ...(meta.option_layout === "parallel" && {
        position_ids: batch((s) => s.positions, length),
        option_ids: batch((s) => s.optionIds, length),
      }),
    };
  },
};

/**
 * @param {Sequence[]} sequences
 * @param {Pick<FamilyContext, "meta" | "target" | "run" | "pace">} context
 * @returns {Promise<Output[]>} In the order of `sequences`.
 */
export async function runSequences(sequences, { meta, target, run, pace }) {
  const { fits, feeds } = target === "web" ? WEB : PORTABLE;
  const groups = groupsOf(sequences, (some) => fits(some, meta));
  const outputs = await runAll(
    groups,
    async (group) => {
      const results = await run(feeds(group, meta));
      return group.map((sequence, i) => {
        const logits = rowOf(results.logits, i).slice(0, sequence.head.markers.length);
        return { sequence, logits, actLogits: rowOf(results.act_logits, i) };
      });
    },
    pace,
  );
  return outputs.flat();
}
