/** How the page speaks of tools, deciders and the ends of runs. */

import { count } from "../../../ui/format.js";

/** @import { Tool } from "../../tools/tool.js" */
/** @import { Run } from "../types.js" */

export const DECIDERS = Object.freeze({ model: "the model", engine: "the engine", person: "you" });

/** @param {NonNullable<Tool["service"]>} service */
export function spellService({ name, origins }) {
  const hosts = origins.map((origin) => new URL(origin).host).join(", ");
  return hosts === name ? name : `${name} (${hosts})`;
}

/** @param {Tool} tool */
export function effectOf({ service, sideEffect }) {
  const sentences = [service && `Its arguments go to ${spellService(service)}.`, sideEffect && "It asks you first."];
  return sentences.filter(Boolean).join(" ");
}

/**
 * @param {Tool} tool One with a side effect.
 * @param {boolean} isPlayback
 */
export function consequenceOf({ id, service }, isPlayback) {
  if (isPlayback) return "This is a playback, so nothing really changes.";
  if (service) return `This goes to ${spellService(service)}, and may change something there.`;
  if (id === "send_message") return "The message is simulated: it goes to this page's outbox.";
  return "Nothing leaves this browser.";
}

/** @param {Run} run */
export function endOf({ status, steps, answer }) {
  return {
    running: "Not ended yet",
    finished: answer ? "Answer" : "Finished with no answer, since no tool gave one",
    refused: "You refused the step, so it was not taken",
    stopped: "Stopped",
    exhausted: `The budget of ${count(steps.length, "step")} ran out`,
  }[status];
}
