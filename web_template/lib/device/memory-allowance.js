/** How much memory the page may take for the sake of speed. A tab that takes too much is ended with no error to catch. */

/**
 * As `site.json` states them.
 * @typedef {object} MemoryLimits
 * @property {number} phone_bytes Phones end a tab long before their memory is full, whatever they report.
 * @property {number} unstated_bytes Only Chromium says how much a device has.
 * @property {number} bytes_per_stated_gb
 * @property {number} max_bytes WASM addresses 4 GiB, of which a long input's activations need their share.
 */

/**
 * @param {MemoryLimits} limits
 * @param {{userAgent: string, maxTouchPoints?: number, deviceMemory?: number}} device Such as `navigator`.
 */
export function memoryAllowance(limits, { userAgent, maxTouchPoints = 0, deviceMemory }) {
  // Tablets, and phones that ask for the desktop's version of a site, pass for a Mac or for Linux.
  const isPhone = /Android|Mobi|iPhone|iPad/.test(userAgent) || (maxTouchPoints > 1 && /Mac|Linux/.test(userAgent));
  const stated = deviceMemory ? deviceMemory * limits.bytes_per_stated_gb : limits.unstated_bytes;
  return Math.min(stated, isPhone ? limits.phone_bytes : limits.max_bytes);
}
