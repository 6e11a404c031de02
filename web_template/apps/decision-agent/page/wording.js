/** How the page speaks of tools, deciders and the ends of runs. */

import { count } from "../../../ui/format.js";
import { sendingOf, spellService } from "../../shared/page/network.js";

/** @import { Tool } from "../../tools/tool.js" */
/** @import { Run } from "../types.js" */

export const DECIDERS = Object.freeze({ model: "the model", engine: "the engine", person: "you" });

/** @param {Tool} tool */
export function effectOf({ service, sideEffect }) {
  const sentences = [service && `Its arguments go to ${spellService(service)}.`, sideEffect && "It asks you first."];
  return sentences.filter(Boolean).join(" ");
}

/**
 * @param {Tool} tool One that asks first.
 * @param {boolean} isPlayback
 */
export function consequenceOf(tool, isPlayback) {
  if (isPlayback) return "This is a playback, so nothing really changes.";
  if (tool.service) return sendingOf(tool);
  if (tool.id === "send_message") return "The message is simulated: it goes to this page's outbox.";
  return "Nothing leaves this browser.";
}

/** @param {Run} run */
export function endOf({ status, steps, answer }) {
  const lack = steps.findLast(({ result }) => result)?.result?.failed ? "the last step failed" : "no tool gave one";
  return {
    running: "Not ended yet",
    finished: answer ? "Answer" : `Finished with no answer, since ${lack}`,
    refused: "You refused the step, so it was not taken",
    stopped: "Stopped",
    exhausted: `The budget of ${count(steps.length, "step")} ran out`,
  }[status];
}
