/** A model that takes the steps which a test writes down. */

import { scriptedModels } from "./scripted-models.js";

/** Each turn is `{tool, p, args, argP, met}`, and the last is repeated. */
export function scriptedModel(turns, risk = 0) {
  let step = -1;
  return scriptedModels((id) => {
    if (id === "risky") return risk;
    if (id === "next_action") step++;
    const { tool = "FINISH", p = 0.9, args = {}, argP = 0.9, met = 0 } = turns[Math.min(step, turns.length - 1)];
    if (id === "goal_met") return met;
    return id === "next_action" ? { [tool]: p } : { [args[id.slice("arg:".length)] ?? "NONE"]: argP };
  });
}
