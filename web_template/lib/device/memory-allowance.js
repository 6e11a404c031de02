/** How much memory the page may take for the sake of speed. A tab that takes too much is ended with no error to catch. */

// Phones end a tab long before their memory is full, whatever they report.
const PHONE_BYTES = 400e6;
// Only Chromium says how much a device has.
const UNSTATED_BYTES = 1e9;
const BYTES_PER_STATED_GB = 0.3e9;
// WASM addresses 4 GiB, of which a long input's activations need their share.
const MAX_BYTES = 3.5e9;

/** @param {{userAgent: string, maxTouchPoints?: number, deviceMemory?: number}} device Such as `navigator`. */
export function memoryAllowance({ userAgent, maxTouchPoints = 0, deviceMemory }) {
  // Tablets, and phones that ask for the desktop's version of a site, pass for a Mac or for Linux.
  const isPhone = /Android|Mobi|iPhone|iPad/.test(userAgent) || (maxTouchPoints > 1 && /Mac|Linux/.test(userAgent));
  const stated = deviceMemory ? deviceMemory * BYTES_PER_STATED_GB : UNSTATED_BYTES;
  return Math.min(stated, isPhone ? PHONE_BYTES : MAX_BYTES);
}
