/** A routed question: its outcome, the choice of a knowledge base, and the check of each base that was searched. */

import { element, fill, setText } from "../../../ui/dom.js";
import { percent } from "../../../ui/format.js";
import { barList } from "../../../ui/widgets/bars.js";
import { tag } from "../../../ui/widgets/controls.js";
import { row, stack } from "../../../ui/widgets/layout.js";
import { probabilitiesOf } from "../../shared/ask-model.js";
import { inspectExchange } from "../../shared/page/model-answers.js";
import { NONE, route } from "../router.js";
import { createOutcome, heading } from "./result-head.js";

/** @import { AppContext, Settings } from "../../shared/types.js" */
/** @import { Exploration, Route } from "../router.js" */

/**
 * @param {{exploration: Exploration, routes: Route[], passages: HTMLElement[]}} found `passages` has one for each check.
 * @param {Settings} thresholds Kept up to date by their sliders.
 * @param {AppContext} context
 * @returns {import("./query-form.js").Result}
 */
export function createRouting({ exploration, routes, passages }, thresholds, context) {
  const { question, choice, checks } = exploration;
  /** @param {string} id */
  const nameOf = (id) => (id === NONE ? "No search" : (routes.find((each) => each.id === id)?.name ?? id));
  const outcome = createOutcome(question, [choice, ...checks.flatMap(({ exchange }) => exchange ?? [])]);
  const options = Object.entries(probabilitiesOf(choice.answers.route));
  const bars = barList(options.map(([id, fraction]) => ({ label: nameOf(id), fraction, top: false })));
  const reason = element("p", { class: "hint", dir: "auto" });
  const blocks = checks.map((check, at) => {
    const status = element("span");
    const head = row(heading(`Passages from ${nameOf(check.route)}`), status);
    const asked = check.exchange && inspectExchange(check.exchange, { summary: "How they were checked", context });
    return { check, status, block: element("section", { class: "stack check" }, head, passages[at], asked) };
  });
  const root = stack(
    ...outcome.elements,
    heading("Where to look"),
    element("div", { class: "probabilities" }, bars),
    reason,
    inspectExchange(choice, { summary: "How the base was chosen", context }),
    ...blocks.map(({ block }) => block),
  );

  function regate() {
    const { outcome: ending, pNone, searched, served } = route(exploration, thresholds);
    const names = searched.map((check) => nameOf(check.route));
    root.dataset.outcome = ending;
    if (served) outcome.show("Answered", "good", `The passages from ${nameOf(served.route)} hold the answer.`);
    else if (ending === "skipped") outcome.show("No search", "neutral", "This needs no documents.");
    else outcome.show("Not found", "warning", `Nothing from ${names.join(" or ")} answers this.`);

    const taken = ending === "skipped" ? [NONE] : searched.map((check) => check.route);
    for (const [at, [id]] of options.entries()) bars.children[at].classList.toggle("top", taken.includes(id));
    setText(reason, reasonFor(names, pNone, checks[0].share, options.length - 1));
    for (const { check, status, block } of blocks) {
      block.hidden = !searched.includes(check);
      const isServed = check === served;
      fill(
        status,
        tag(
          `${isServed ? "Served" : "Not served"} · answered ${percent(check.answered)}`,
          isServed ? "good" : "neutral",
        ),
      );
    }
  }

  return { element: root, regate };
}

/**
 * @param {string[]} searched
 * @param {number} pNone
 * @param {number} share The leader's.
 * @param {number} bases
 */
function reasonFor([leader, runnerUp], pNone, share, bases) {
  if (!leader) return `“No search” has ${percent(pNone)}, which is enough to skip retrieval.`;
  if (bases === 1) return `“No search” has only ${percent(pNone)}, so ${leader} is searched.`;
  const lead = `Among the knowledge bases, ${leader} has`;
  return runnerUp
    ? `${lead} only ${percent(share)}, so ${runnerUp} is searched too.`
    : `${lead} ${percent(share)}, so it alone is searched.`;
}
