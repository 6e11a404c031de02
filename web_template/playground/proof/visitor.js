/** What the site's record says of the path that this visitor takes, in the browser that they use. */

import { browserOf } from "../../lib/device/browser.js";
import { areOnePath } from "../../lib/site/choices.js";
import { choiceSummary, count } from "../../ui/format.js";
import { differencesOf } from "./figures.js";

/** @import { PathName, Verdict } from "../../lib/types.js" */

/** @type {Readonly<Record<string, string>>} */
const BROWSER_NAMES = Object.freeze({ chromium: "Chromium", firefox: "Firefox", webkit: "WebKit" });

/** @param {Verdict} verdict It is empty on the CPU. */
export function placeOf({ browser, device }) {
  const name = browser ? (BROWSER_NAMES[browser] ?? browser) : "";
  return device ? `${name} on ${device}` : name;
}

/** @param {Verdict[]} verdicts */
const placesOf = (verdicts) => new Intl.ListFormat("en-GB").format(new Set(verdicts.map(placeOf)));

/**
 * @param {Verdict[]} verdicts
 * @param {PathName} taken
 * @param {string} userAgent
 * @returns {{tone: "good" | "warning" | "danger", text: string}}
 */
export function standingOf(verdicts, taken, userAgent) {
  const browser = browserOf(userAgent);
  const path = `Your path (${choiceSummary(taken)})`;
  const own = verdicts.filter((verdict) => areOnePath(taken, verdict));
  const failures = own.filter(({ status }) => status === "failed");
  if (failures.length > 0) return { tone: "danger", text: `${path} failed its gate in ${placesOf(failures)}.` };
  const passes = own.filter(({ status, cut }) => status === "passed" && !cut);
  if (passes.length === 0) return { tone: "warning", text: `${path} was never gated in any browser.` };

  const alike = passes.filter((verdict) => verdict.browser === browser);
  const counted = alike.length > 0 ? alike : passes;
  const fullest = counted.reduce((most, verdict) => (verdict.cases > most.cases ? verdict : most));
  const caveats = [
    alike.length === 0 && `It was never gated in ${BROWSER_NAMES[browser]}, which you are using.`,
    fullest.cases < fullest.cases_total && `It ran ${fullest.cases} of ${count(fullest.cases_total, "case")}.`,
    counted.every(({ software_adapter }) => software_adapter) && "The GPU was emulated in software.",
    ...new Set(counted.flatMap(({ metrics, cases }) => (metrics ? differencesOf(metrics, cases) : []))),
  ].filter(Boolean);
  const text = [`${path} passed its gate in ${placesOf(passes)}.`, ...caveats].join(" ");
  return { tone: caveats.length > 0 ? "warning" : "good", text };
}
