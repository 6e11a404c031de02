/** A product's sums for a single row, where no weight is used twice and each thread reads its own. */

import { UNIT_VECTORS } from "./operands.js";
import { each } from "./text.js";
import { multiplyAndAdd, scaledRows } from "./tiles.js";

/** @import { Tile, Traits } from "./tiles.js" */

/** @type {(tile: Tile, traits: Traits) => string} */
export function directSums(tile, { isNormed }) {
  const [across, ownColumns] = tile.columns;
  /** @param {number} part */
  const addVector = (part) => `{
      let vector = unit * ${UNIT_VECTORS} + ${part};
      var given = input(fetchInput(top, vector), vector);
      ${isNormed ? "squares += given * given; given *= gain(vector);" : ""}
      ${multiplyAndAdd(
        tile,
        () => "given",
        (j) => `weights(unit${j}, column${j}, unit, ${part})`,
      )}
    }`;
  return `
  var squares = vec4f();
  ${each(ownColumns, (j) => `let column${j} = matrixColumn(group.x, x + ${j * across});`)}
  for (var unit = slice; unit * ${UNIT_VECTORS} < vectorCount(); unit += ${tile.slices}) {
    ${each(ownColumns, (j) => `let unit${j} = fetchUnit(column${j}, unit);`)}
    ${each(UNIT_VECTORS, addVector)}
  }
  ${isNormed ? `if (x == 0) { tile[slice] = squares; } ${scaledRows(tile, tile.slices)}` : ""}`;
}
