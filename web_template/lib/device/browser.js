/** Which browser this is, and whether it is new enough. Its syntax is that of 2017, so that an old one can read it. */

const OLDEST = "Chrome or Edge 117, Firefox 125, or Safari 17.4";

/**
 * By its engine, as a verdict names it. Every browser on an iPhone is WebKit.
 * @param {string} [userAgent]
 */
export function browserOf(userAgent = typeof navigator === "object" ? navigator.userAgent : "") {
  if (/Firefox\//.test(userAgent)) return "firefox";
  return /Chrom(e|ium)\//.test(userAgent) ? "chromium" : "webkit";
}

/** Why the library cannot run here, or null if it can. Each feature is the last that one of the browsers gained. */
export function browserFault() {
  if (typeof WebAssembly !== "object") {
    return "This browser has WebAssembly turned off, as in Lockdown Mode. Allow it for this site, or use another.";
  }
  const features = [typeof AbortSignal === "function" && AbortSignal.any, Map.groupBy, Intl.Segmenter];
  return features.every(Boolean) ? null : `This browser is too old to run the model. Use ${OLDEST}, or a later one.`;
}
