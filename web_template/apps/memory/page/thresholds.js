/** The sliders, and what they would change in the verdicts already given. */

import { element, fill } from "../../../ui/dom.js";
import { count } from "../../../ui/format.js";
import { panel } from "../../../ui/widgets/layout.js";
import { revise } from "../rethreshold.js";
import { labelOf, quotation } from "./labels.js";

/** @import { Session } from "./session.js" */

const MOST_LISTED = 6;

/**
 * @param {Session} session
 * @param {() => void} onChange
 */
export function createThresholds(session, onChange) {
  const { context, memory } = session;
  const sliders = context.thresholds("verdicts", (values) => {
    Object.assign(memory.thresholds, values);
    show();
    onChange();
  });
  Object.assign(memory.thresholds, sliders.values);

  const differences = element("div", { role: "status" });
  const apply = context.button({ id: "rejudge", class: "button secondary" }, "Apply to the facts", () =>
    memory.rejudge(),
  );
  const notice = element("div", { id: "revision", class: "notice warning stack" }, differences, apply);

  function show() {
    const { events, facts } = revise(session.state, memory.thresholds);
    const lines = [
      ...events.map(({ event, screening }) => [quotation(event.text), ` would be a ${screening.kind}.`]),
      ...facts.map(({ id, text, to }) => {
        const from = session.state.facts.get(id)?.status;
        if (from === to.status) return [quotation(text), " would keep its status, with another belief or successor."];
        return [quotation(text), `: ${from ? labelOf(from) : "Not stored"} → ${labelOf(to.status)}`];
      }),
    ];
    const listed = lines.slice(0, MOST_LISTED).map((line) => element("li", {}, ...line));
    const rest = lines.length > MOST_LISTED && element("li", {}, `And ${lines.length - MOST_LISTED} more.`);
    const heading = element("strong", {}, `These thresholds would make ${count(lines.length, "change")}`);
    fill(differences, heading, element("ul", {}, ...listed, rest));
    notice.hidden = lines.length === 0;
  }

  session.watch(show);
  return panel(
    { title: "Thresholds", hint: "They judge kept answers again, with no model call" },
    sliders.element,
    notice,
  );
}
