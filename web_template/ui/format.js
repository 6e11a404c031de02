/** How the page spells sizes, durations, probabilities and the names of backends. */

export const BACKEND_NAMES = Object.freeze({ webgpu: "WebGPU", wasm: "WASM", cpu: "Native CPU" });

/** @param {number} bytes */
export function megabytes(bytes) {
  const amount = bytes / 1e6;
  return `${amount < 10 ? amount.toFixed(1) : Math.round(amount).toLocaleString("en")}\u00a0MB`;
}

/** @param {number} ms */
export function milliseconds(ms) {
  return `${ms < 10 ? ms.toFixed(1) : Math.round(ms).toLocaleString("en")}\u00a0ms`;
}

/**
 * Never rounds up to 100%, which would claim a certainty or an agreement that is not there.
 * @param {number} fraction
 */
export function percent(fraction) {
  if (fraction === 1) return "100%";
  return `${Math.min(fraction * 100, 99.9).toFixed(1)}%`;
}

/** @param {number} dp A difference between probabilities. */
export function difference(dp) {
  if (dp === 0) return "0";
  return dp < 0.00005 ? dp.toExponential(1) : dp.toFixed(4);
}

/**
 * Never rounds up to 1, which would claim that two vectors are the same.
 * @param {number} cosine
 */
export function closeness(cosine) {
  return cosine === 1 ? "1" : signed(Math.min(cosine, 0.999999).toFixed(6));
}

/** @param {string} number Gets a true minus sign. */
export function signed(number) {
  return number.replace(/^-/, "−");
}

/**
 * @param {number} amount
 * @param {string} noun In the singular.
 */
export function count(amount, noun) {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

/** @param {string[]} names */
export function quoted(names) {
  return new Intl.ListFormat("en-GB").format(names.map((name) => `“${name}”`));
}

/** @param {{backend: keyof typeof BACKEND_NAMES, variant: string, compute: string, weights: string}} choice */
export function choiceSummary({ backend, variant, compute, weights }) {
  const expanded = weights === "expanded" ? ", expanded" : "";
  return `${BACKEND_NAMES[backend]} · ${variant} weights${expanded} · ${compute} compute`;
}

/** @param {import("../lib/types.js").ModelInfo} info */
export function runtimeSummary(info) {
  const where = info.backend === "webgpu" ? [info.engine, info.adapter] : [count(info.threads, "thread")];
  return [choiceSummary(info), ...where].filter(Boolean).join(" · ");
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {{input_tokens: number, windows?: number}} usage */
export function tokenCount({ input_tokens, windows = 1 }) {
  return count(input_tokens, "token") + (windows > 1 ? ` in ${windows} windows` : "");
}
