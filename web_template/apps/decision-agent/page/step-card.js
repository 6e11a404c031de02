/** One step of the trace: what was proposed, why it was held, who decided, and what came back. */

import { element, fill } from "../../../ui/dom.js";
import { percent } from "../../../ui/format.js";
import { button, tag } from "../../../ui/widgets/controls.js";
import { hintLine, row } from "../../../ui/widgets/layout.js";
import { inspectExchange } from "../../shared/page/model-answers.js";
import { FINISH } from "../../tools/conversation.js";
import { isRepeat, saysGoalMet, spellCall } from "../policy.js";
import { argumentList } from "./prompts.js";
import { DECIDERS } from "./wording.js";

/** @import { AppContext } from "../../shared/types.js" */
/** @import { Reason, Step } from "../types.js" */

/**
 * @param {string} heading
 * @param {Reason[]} reasons
 * @param {string} kind
 */
export function reasonList(heading, reasons, kind) {
  const items = reasons.map(({ code, text }) => element("li", { "data-reason": code }, text));
  return element(
    "div",
    { class: `reasons ${kind}` },
    element("p", {}, heading),
    items.length > 0 && element("ul", {}, ...items),
  );
}

/**
 * @param {Step} step
 * @param {Reason[]} now Why the settings in force would hold it.
 */
function holds({ reasons, decider }, now) {
  const gated = reasons.filter(({ code }) => code !== "reopened");
  if (!decider && gated.length > 0 && now.length > 0) return [reasonList("Held, because", now, "then")];
  const [was, would] = [gated.length > 0, now.length > 0];
  return [
    reasons.length > 0 && reasonList(decider ? "It was held, because" : "Held, because", reasons, "then"),
    was !== would &&
      reasonList(
        would ? "The present settings would hold it:" : "The present settings would let it through.",
        now,
        "now",
      ),
  ];
}

/** @param {Step} step */
function scoreLine({ reading, proposal, call }) {
  const { next_action: action, goal_met: met } = reading.answers;
  const isOverruled = call && !isRepeat(call, proposal);
  const pick = saysGoalMet(reading)
    ? null
    : `${proposal.tool} at ${percent(action.probabilities?.[proposal.tool] ?? 0)}`;
  const parts = [
    isOverruled && `The model proposed ${spellCall(proposal)}`,
    pick,
    met && `goal met at ${percent(Number(met.noul))}`,
  ];
  return element("p", { class: "hint", dir: "auto" }, parts.filter(Boolean).join(" · "));
}

/** @param {NonNullable<Step["engine"]>} engine */
function engineNote({ output, problem }) {
  return element(
    "div",
    { class: "engine" },
    hintLine(problem ? `The engine's reply was not used. ${problem}` : "The engine writes:"),
    output !== "" && element("pre", { class: "listing", dir: "auto" }, output),
  );
}

/** @param {NonNullable<Step["result"]>} result */
function observation({ text, failed, sample }) {
  const label = (failed && tag("Error", "danger")) || (sample && tag("Sample reply"));
  return element("p", { class: "observation" }, label || null, element("span", { dir: "auto" }, text));
}

/**
 * @param {Step} step
 * @param {{number: number, context: AppContext, onReopen: () => void, onRetry: () => void}} place
 */
export function createStepCard(step, { number, context, onReopen, onRetry }) {
  const body = element("div", { class: "step-body" });
  const reopen = button(
    { class: "button quiet reopen", "aria-label": `Decide step ${number} differently` },
    "Decide differently",
    onReopen,
  );
  const retry = button({ class: "button quiet retry", "aria-label": `Try step ${number} again` }, "Try again", onRetry);
  // Made once, so that it stays open while the step goes on.
  const inspection = inspectExchange({ source: "live", ...step.reading }, { context });
  const card = element(
    "li",
    { class: "step" },
    body,
    element("div", { class: "step-foot" }, inspection, retry, reopen),
  );
  let shown = "";

  /**
   * @param {Reason[]} now
   * @param {boolean} isWaiting
   */
  function update(now, isWaiting) {
    const { call = step.proposal, decider, engine, repeated, confirmed, result } = step;
    const state = JSON.stringify([now, isWaiting, call, decider, engine, confirmed, result]);
    if (state === shown) return;
    shown = state;
    card.dataset.decider = decider ?? "";
    retry.hidden = !result?.failed;
    reopen.hidden = isWaiting && !decider;
    const head = row(
      element("h4", {}, element("span", { class: "sr-only" }, `Step ${number}: `), call.tool),
      decider
        ? tag(`Decided by ${DECIDERS[decider]}`, decider === "model" ? "good" : "neutral")
        : tag("Held", "warning"),
      confirmed !== undefined && (confirmed ? tag("You allowed it", "good") : tag("You refused it", "danger")),
    );
    fill(
      body,
      head,
      argumentList(call),
      scoreLine(step),
      ...holds(step, now),
      engine ? engineNote(engine) : null,
      !!repeated && hintLine(`The choice repeated the previous call exactly, so it became ${FINISH}.`),
      result ? observation(result) : null,
    );
  }

  return { element: card, update };
}
