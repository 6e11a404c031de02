/**
 * A zero vector stays zero.
 * @param {ArrayLike<number>} vector
 */
export function unitVector(vector) {
  const scaled = new Float32Array(vector);
  let squares = 0;
  for (let i = 0; i < scaled.length; i++) squares += scaled[i] * scaled[i];
  const length = Math.sqrt(squares) || 1;
  for (let i = 0; i < scaled.length; i++) scaled[i] /= length;
  return scaled;
}
