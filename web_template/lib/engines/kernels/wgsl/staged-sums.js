/**
 * A product's sums for several rows. A stretch of the input and of the matrix is decoded into workgroup memory, and the
 * next is fetched while that one is multiplied.
 */

import { UNIT_VECTORS } from "./operands.js";
import { each } from "./text.js";
import { multiplyAndAdd, scaledRows, sizesOf } from "./tiles.js";

/** @import { Tile, Traits } from "./tiles.js" */

/** @type {(tile: Tile, depth: number, traits: Traits) => string} */
export function stagedSums(tile, depth, { byColumn, isNormed }) {
  const [[down], [across, ownColumns]] = [tile.rows, tile.columns];
  const { height, width, threads } = sizesOf(tile);
  const [units, pairs] = [depth / UNIT_VECTORS, width / 2];
  const [inputs, fetches] = [(height * depth) / threads, (pairs * units) / threads];

  // Each row's vectors are rotated, so that neighbouring threads meet in no bank of the memory.
  /** @type {(row: string, vector: string) => string} */
  const inputAt = (row, vector) => `${row} * ${depth} + (${vector} + ${row} % ${down}) % ${depth}`;
  /** @type {(local: string, vector: string) => string} */
  const weightsAt = (local, vector) =>
    `${height * depth} + ${local} * ${depth} + (${vector} + ${local} % ${across}) % ${depth}`;

  /** @param {number} j */
  const declarePair = (j) => `
  let pair${j} = (t + ${j * threads}) / ${byColumn ? 1 : units} % ${pairs};
  let place${j} = (t + ${j * threads}) / ${byColumn ? pairs : 1} % ${units};
  let local${j} = pair${j} / ${across} * ${2 * across} + pair${j} % ${across};
  ${each(2, (n) => `let column${j}_${n} = matrixColumn(group.x, local${j} + ${n * across}); var unit${j}_${n}: Unit;`)}`;

  /** @param {string} first */
  const fetch = (first) => `
    ${each(inputs, (i) => `fetched${i} = fetchInput(min(top + row${i}, rowCount() - 1), ${first} + t % ${depth});`)}
    ${each(fetches, (j) => each(2, (n) => `unit${j}_${n} = fetchUnit(column${j}_${n}, ${first} / ${UNIT_VECTORS} + place${j});`))}`;

  /** @param {number} i */
  const stageInput = (i) => `{
      var given = input(fetched${i}, vector);
      ${isNormed ? `squares${i} += given * given; given *= gain(vector);` : ""}
      tile[${inputAt(`row${i}`, "t")}] = given;
    }`;

  // Two columns are interleaved, so that a sum meets weights from only one of NVIDIA's banks of registers.
  /** @type {(j: number, part: number) => string} */
  const stageWeights = (j, part) => `{
      ${each(2, (n) => `let w${n} = weights(unit${j}_${n}, column${j}_${n}, first / ${UNIT_VECTORS} + place${j}, ${part});`)}
      let at = ${weightsAt(`local${j}`, `place${j} * ${UNIT_VECTORS} + ${part}`)};
      tile[at] = vec4f(w0.x, w1.x, w0.y, w1.y);
      tile[at + ${across * depth}] = vec4f(w0.z, w1.z, w0.w, w1.w);
    }`;

  /** @param {number} k */
  const addVector = (k) => `{
      let inputs = ${inputAt("y", `slice + ${k * tile.slices}`)};
      let columns = ${weightsAt("x", `slice + ${k * tile.slices}`)};
      ${each(ownColumns, (j) => `let both${j} = tile[columns + ${j * across * depth}];`)}
      ${multiplyAndAdd(
        tile,
        (i) => `tile[inputs + ${i * down * depth}]`,
        (j) => (j % 2 ? `vec4f(both${j - 1}.yw, both${j}.yw)` : `vec4f(both${j}.xz, both${j + 1}.xz)`),
      )}
    }`;

  return `
  ${each(inputs, (i) => `let row${i} = (t + ${i * threads}) / ${depth} % ${height}; var fetched${i}: vec4f; var squares${i}: vec4f;`)}
  ${each(fetches, declarePair)}
  ${fetch("0u")}
  for (var first = 0u; first < vectorCount(); first += ${depth}) {
    let vector = first + t % ${depth};
    ${each(inputs, stageInput)}
    ${each(fetches, (j) => each(UNIT_VECTORS, (part) => stageWeights(j, part)))}
    workgroupBarrier();
    let next = select(first, first + ${depth}, first + ${depth} < vectorCount());
    ${fetch("next")}
    ${each(depth / tile.slices, addVector)}
    workgroupBarrier();
  }
  ${isNormed ? each(inputs, (i) => `tile[t + ${i * threads}] = squares${i};`) + scaledRows(tile, depth) : ""}`;
}
