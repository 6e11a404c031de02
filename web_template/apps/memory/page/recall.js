/** Asks the memory a question, and lists the facts that would be given to an assistant. */

import { TabshipError } from "../../../lib/errors.js";
import { element, fill } from "../../../ui/dom.js";
import { count, percent } from "../../../ui/format.js";
import { createChips } from "../../../ui/widgets/chips.js";
import { labelled, submitOnEnter } from "../../../ui/widgets/fields.js";
import { columns, emptyNote, hintLine, panel, row, stack } from "../../../ui/widgets/layout.js";
import { notRecordedNote, sourceBadge } from "../../shared/page/model-answers.js";
import { details, headline, quotation } from "./labels.js";

/** @import { Models } from "../../shared/types.js" */
/** @import { Hit } from "../ranking.js" */
/** @import { Session } from "./session.js" */

/** @param {Hit} hit */
function drawHit({ fact, sim, score }) {
  const sum = `${percent(Math.min(sim, 1))} similar × ${percent(fact.pTrue)} believed = ${score.toFixed(2)}`;
  return element("li", {}, headline(fact.text, fact.status), details(fact.source, sum));
}

/** @param {Session} session */
export function createRecall(session) {
  const { context, memory, starter } = session;
  const query = element("input", { id: "query", dir: "auto", placeholder: "Ask about anything that it knows" });
  const doubted = element("input", { id: "include-review", type: "checkbox" });
  const results = element("div", { id: "recalled", class: "stack", "aria-live": "polite" });
  fill(results, emptyNote("The five best facts appear here. Stale ones never do."));
  let asked = "";
  let turns = 0;
  /** @type {Hit["fact"][]} */
  let shown = [];

  /** @param {Models} models */
  async function recall(models) {
    const [text, turn] = [asked, ++turns];
    const hits = await memory.recall(text, models, { includeReview: doubted.checked });
    if (turn !== turns) return true;
    const list = element("ol", { class: "records" }, ...hits.map(drawHit));
    const unsure = doubted.checked
      ? 0
      : [...session.state.facts.values()].filter(({ status }) => status === "needs_review").length;
    const left = `Left out: ${count(unsure, "fact")} in the review queue.`;
    const heading = row(quotation(text), sourceBadge(models.source));
    fill(
      results,
      heading,
      hits.length > 0 ? list : emptyNote("No standing fact is close to that."),
      unsure > 0 && hintLine(left),
    );
    shown = hits.map(({ fact }) => fact);
    return true;
  }

  const again = context.guard(async () => {
    if (asked && !(await context.attempt(recall))) fill(results, notRecordedNote());
  });

  function check() {
    if (!query.value.trim()) throw new TabshipError("input", "Write a question to recall facts for.");
    asked = query.value;
  }
  const search = context.modelButton({ id: "recall", action: "Recall", busy: "Recalling…", check }, recall);

  const chips = createChips("Examples", (/** @type {string} */ text) => {
    asked = query.value = text;
    again();
  });
  chips.offer(starter.queries, String);
  chips.element.hidden = starter.queries.length === 0;
  query.addEventListener("input", () => chips.select(null));
  submitOnEnter(query, search.press);
  doubted.addEventListener("change", again);
  session.watch(({ facts }) => {
    if (shown.every(({ id, status }) => facts.get(id)?.status === status)) return;
    shown = [];
    fill(results);
    if (results.checkVisibility()) again();
  });

  const option = element("label", { class: "option" }, doubted, "Include facts that need review");
  const form = panel({ title: "Recall" }, labelled("Question", query), option, search.element);
  return {
    element: stack(chips.element, columns("wide-end", form, panel({ title: "Facts found" }, results))),
    /** The facts may have changed since it was last shown. */
    onShow: again,
  };
}
