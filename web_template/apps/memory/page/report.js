/** The verdicts on one event: a preview, or those that the ledger has kept. */

import { element, fill, setText } from "../../../ui/dom.js";
import { count } from "../../../ui/format.js";
import { emptyNote, panel, row, stack } from "../../../ui/widgets/layout.js";
import { notRecordedNote, sourceBadge } from "../../shared/page/model-answers.js";
import { keptFindings } from "../event-questions.js";
import { isOnTopic, stands } from "../lifecycle.js";
import { waitingEvents } from "../memory.js";
import { screen } from "../policy.js";
import { drawCheck, drawScreening } from "./findings.js";
import { details, quotation, when, wordsOf } from "./labels.js";

/** @import { Findings } from "../event-questions.js" */
/** @import { Session } from "./session.js" */

/** @typedef {ReturnType<typeof createReport>} Report */

/** @param {Session} session */
export function createReport(session) {
  const { context, memory } = session;
  /** @type {{eventId: string} | {preview: Findings | null, wasReport: boolean}} */
  let subject = { eventId: "" };
  let judging = 0;
  const body = element("div", { id: "report", tabindex: -1 });
  const waitingCount = element("span", { role: "status" });
  const catchUp = context.modelButton({ id: "catch-up", action: "Judge", busy: "Judging…" }, (models) =>
    memory.catchUp(models),
  );
  const waiting = element("div", { id: "waiting", class: "notice neutral headline" }, waitingCount, catchUp.element);

  /**
   * @param {Findings} findings
   * @param {boolean} isKept
   * @param {boolean} wasReport Whether its facts were looked for.
   */
  function draw({ event, screening, checks }, isKept, wasReport) {
    const readings = [...(screening ? [screening] : []), ...checks.map(({ reading }) => reading)];
    const badges = [...Map.groupBy(readings, ({ source }) => source)].map(([source, group]) =>
      sourceBadge(
        source,
        group.reduce((total, { ms }) => total + ms, 0),
      ),
    );
    const isReport = screening !== null && screen(screening, memory.thresholds).verdict === "report";
    const remembered = checks.filter(({ fact }) => session.state.facts.get(fact.id)?.text);
    const near = isReport ? remembered.filter(({ sim }) => sim >= memory.thresholds.similarity) : [];
    const standing = isKept ? `Sent ${when(event.ts)}` : "A preview: nothing changes until you send it";

    function remark() {
      if (isKept && event.pending) return judging > 0 ? "Judging…" : "It is stored, and waits to be judged.";
      if (!screening) return "The ledger holds no answers for this event.";
      if (!isReport) return null;
      if (!wasReport) return "It was not a report at first, so no fact was checked.";
      const forgotten =
        remembered.length < checks.length && "It was checked against a fact that has since been forgotten.";
      return (
        [forgotten, ...whyUnchecked(event, near.length > 0 || Boolean(forgotten))].filter(Boolean).join(" ") || null
      );
    }
    const closing = remark();
    return element(
      "div",
      { "data-kept": isKept },
      element("p", { class: "event" }, quotation(wordsOf(event))),
      row(...badges, details(standing, event.text && event.source, event.topic && `topic: ${event.topic}`)),
      screening && drawScreening(session, event, screening),
      ...near.map((check) => drawCheck(session, event, check)),
      closing !== null && element("p", { class: "finding hint", role: "status" }, closing),
    );
  }

  /**
   * @param {Findings["event"]} event
   * @param {boolean} hasChecks
   */
  function whyUnchecked(event, hasChecks) {
    const earlier = [...session.state.facts.values()].filter(
      ({ id, createdAt }) => id !== event.successorId && createdAt <= event.ts,
    );
    const standing = earlier.filter(stands);
    const onTopic = standing.filter((fact) => isOnTopic(event, fact));
    const [elsewhere, frozen] = [
      standing.length - onTopic.length,
      onTopic.filter(({ status }) => status === "frozen").length,
    ];
    const were = (/** @type {number} */ amount) => (amount === 1 ? "was" : "were");
    const isHidden = elsewhere + frozen > 0;
    return [
      elsewhere > 0 && `${count(elsewhere, "fact")} without the topic “${event.topic}” ${were(elsewhere)} not checked.`,
      frozen > 0 && `${count(frozen, "frozen fact")} ${were(frozen)} not checked.`,
      !hasChecks && onTopic.length > frozen && `No ${isHidden ? "other" : "standing"} fact is similar enough to check.`,
      !hasChecks && standing.length === 0 && "There is no standing fact to check.",
    ];
  }

  function content() {
    if ("preview" in subject)
      return subject.preview ? draw(subject.preview, false, subject.wasReport) : notRecordedNote();
    const event = session.state.events.get(subject.eventId);
    if (!event) return emptyNote("Pick an example or write an event, and its verdicts appear here.");
    return draw(keptFindings(session.state, event), true, event.verdict === "report");
  }

  function show() {
    const { length } = waitingEvents(session.state);
    setText(
      waitingCount,
      `${count(length, "event")} to judge, now or when a recall needs ${length === 1 ? "it" : "them"}.`,
    );
    waiting.hidden = length === 0 || judging > 0;
    fill(body, content());
  }

  session.watch(show);
  return {
    element: stack(waiting, panel({ title: "Verdicts" }, body)),
    show,
    focus: () => body.focus(),
    /** @param {string} eventId */
    showEvent(eventId) {
      subject = { eventId };
      show();
    },
    /** @param {Findings | null} preview Null if its answers were not recorded. */
    showPreview(preview) {
      const screening = preview?.screening;
      subject = { preview, wasReport: !!screening && screen(screening, memory.thresholds).verdict === "report" };
      show();
    },
    /** @param {() => Promise<void>} task */
    async whileJudging(task) {
      judging++;
      try {
        await task();
      } finally {
        judging--;
        show();
      }
    },
  };
}
