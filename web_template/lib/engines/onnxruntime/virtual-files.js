/** Weight files as onnxruntime-web wants them, without their bytes in memory. */

import { discard } from "../discard.js";
import { widenInto } from "./widen.js";

/** @import { WeightReader } from "./weight-reader.js" */

/** @typedef {Pick<WeightReader, "byteLength" | "read" | "close">} Readable */

/**
 * onnxruntime-web 1.31.1 takes external data only as a `Uint8Array`, of which it asks nothing but `byteLength` and a
 * `subarray` for each tensor, copied at once. Answering those two spares the tab a second copy of all the weights.
 * See https://github.com/microsoft/onnxruntime/issues/29455.
 * @param {Readable} file
 */
export function asExternalData(file) {
  return Object.defineProperties(new Uint8Array(), {
    byteLength: { value: file.byteLength },
    subarray: { value: (begin = 0, end = file.byteLength) => file.read(begin, end - begin) },
  });
}

/**
 * A file of fp16, read as fp32.
 * @param {WeightReader} halves
 * @returns {Readable}
 */
export function widened(halves) {
  let tensor = new Uint8Array();
  return {
    byteLength: 2 * halves.byteLength,
    read(offset, length) {
      discard(tensor);
      tensor = new Uint8Array(length);
      halves.stream(offset / 2, length / 2, (piece, at) => widenInto(piece, at, tensor));
      return tensor;
    },
    close: () => discard(tensor),
  };
}
