/** What the visitor's GPU can do. */

/**
 * @typedef {object} Adapter
 * @property {string} name
 * @property {boolean} software
 * @property {boolean} fp16
 * @property {number} maxTensorBytes
 */

/**
 * @param {GPUAdapter} adapter
 * @returns {Adapter}
 */
export function describeAdapter({ info, features, limits }) {
  const name = [info.vendor, info.architecture, info.description].filter(Boolean).join(" ") || "unnamed adapter";
  return {
    name,
    software: info.isFallbackAdapter || /swiftshader|llvmpipe|lavapipe|warp/i.test(name),
    fp16: features.has("shader-f16"),
    maxTensorBytes: Math.min(limits.maxStorageBufferBindingSize, limits.maxBufferSize),
  };
}

/** @returns {Promise<Adapter | null>} */
export async function findAdapter() {
  const adapter = await globalThis.navigator?.gpu
    ?.requestAdapter({ powerPreference: "high-performance" })
    .catch(() => null);
  // Before Chrome 127 an adapter does not say what it is.
  return adapter?.info ? describeAdapter(adapter) : null;
}

let deviceLosses = 0;

export function recordDeviceLoss() {
  deviceLosses++;
}

/** One loss may be a driver's update or a laptop's sleep. A second is more likely the model's doing. */
export function keepsLosingDevice() {
  return deviceLosses > 1;
}
