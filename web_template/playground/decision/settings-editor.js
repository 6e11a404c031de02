/** The confidence gate and the switch for scanning long states. */

import { element, setText } from "../../ui/dom.js";
import { setOptions } from "../../ui/widgets/fields.js";

/** @import { MinConfidence, Request } from "./types.js" */

const HINTS = Object.freeze({
  off: "Every question gets an answer, however unsure.",
  fixed: "The model abstains when its confidence is below this.",
});

/** @param {() => void} onEdit */
export function createSettingsEditor(onEdit) {
  /** @type {Map<string, {text: string, thresholds: MinConfidence}>} */
  const presets = new Map();

  const gate = element("select", { id: "gate", "aria-describedby": "gate-hint" });
  const threshold = element("input", {
    id: "threshold",
    type: "number",
    min: 0,
    max: 1,
    step: 0.05,
    value: 0.8,
    "aria-label": "Minimum confidence",
  });
  const hint = element("p", { id: "gate-hint", class: "hint" });
  const scan = element("input", { id: "scan", type: "checkbox", role: "switch", "aria-describedby": "scan-hint" });
  for (const control of [gate, threshold, scan]) {
    control.addEventListener("input", () => {
      explain();
      onEdit();
    });
  }

  function explain() {
    threshold.hidden = gate.value !== "fixed";
    const thresholds = presets.get(gate.value)?.thresholds;
    if (thresholds === undefined) setText(hint, gate.value === "fixed" ? HINTS.fixed : HINTS.off);
    else setText(hint, `Abstains below ${listThresholds(thresholds)}.`);
  }

  /** @param {string} selected */
  function offer(selected) {
    /** @type {[string, string][]} */
    const named = [...presets].map(([value, { text }]) => [value, text]);
    setOptions(gate, [["off", "Off"], ...named, ["fixed", "One threshold"]], selected);
    if (gate.value === "") gate.value = "off";
    explain();
  }

  /** @returns {MinConfidence} */
  function readGate() {
    if (gate.value !== "fixed") return presets.get(gate.value)?.thresholds ?? null;
    const value = threshold.valueAsNumber;
    if (value >= 0 && value <= 1) return value;
    throw new Error("The minimum confidence must be a number from 0 to 1.");
  }

  /**
   * @param {string} selected
   * @param {string} typed
   * @param {boolean} scanning
   */
  function show(selected, typed, scanning) {
    threshold.value = typed;
    scan.checked = scanning;
    offer(selected);
  }

  return {
    element: element(
      "section",
      { class: "settings", "aria-label": "Settings" },
      element("div", {}, element("label", { for: "gate" }, "Confidence threshold"), hint),
      element("div", { class: "setting" }, gate, threshold),
      element(
        "div",
        {},
        element("label", { for: "scan" }, "Scan long inputs"),
        element("p", { id: "scan-hint", class: "hint" }, "Read a long state window by window instead of cutting it."),
      ),
      element("div", { class: "setting" }, scan),
    ),
    read: () => ({ minConfidence: readGate(), scan: scan.checked }),
    /** @param {Pick<Request, "minConfidence" | "scan">} settings */
    write({ minConfidence, scan: scanning }) {
      if (minConfidence === null) {
        show("off", threshold.value, scanning);
      } else if (JSON.stringify(minConfidence) === JSON.stringify(presets.get("fitted")?.thresholds)) {
        show("fitted", threshold.value, scanning);
      } else if (typeof minConfidence === "number") {
        show("fixed", String(minConfidence), scanning);
      } else {
        presets.set("example", { text: "From the example", thresholds: minConfidence });
        show("example", threshold.value, scanning);
      }
    },
    /** @param {MinConfidence} thresholds The checkpoint's own, if it has any. */
    setFitted(thresholds) {
      if (thresholds === null) presets.delete("fitted");
      else presets.set("fitted", { text: "Fitted thresholds", thresholds });
      offer(gate.value);
    },
    snapshot: () => show.bind(null, gate.value, threshold.value, scan.checked),
  };
}

/** @param {MinConfidence} thresholds */
function listThresholds(thresholds) {
  if (typeof thresholds === "number") return thresholds.toFixed(2);
  return Object.entries(thresholds ?? {})
    .map(([bucket, value]) => `${value.toFixed(2)} (${bucket})`)
    .join(", ");
}
