/** Where an event is written or picked, and then previewed, sent, or kept for later. */

import { TabshipError } from "../../../lib/errors.js";
import { element, setText } from "../../../ui/dom.js";
import { createChips } from "../../../ui/widgets/chips.js";
import { button } from "../../../ui/widgets/controls.js";
import { labelled } from "../../../ui/widgets/fields.js";
import { disclosure, panel, row } from "../../../ui/widgets/layout.js";
import { shorten } from "../../shared/shorten.js";
import { newEvent } from "../records.js";

/** @import { Models } from "../../shared/types.js" */
/** @import { Starter } from "../starter.js" */
/** @import { Report } from "./report.js" */
/** @import { Session } from "./session.js" */

/** @typedef {{event: ReturnType<typeof newEvent>, typed: string}} Written */

const LONGEST_CHIP = 32;

/**
 * @param {Session} session
 * @param {Report} report
 */
export function createEventForm({ context, memory, starter, refresh }, report) {
  const text = element("textarea", { id: "event-text", rows: 2, dir: "auto", placeholder: "The office has moved." });
  const draft = context.draft("event");
  const source = element("input", { id: "event-source", value: "chat" });
  const topic = element("input", { id: "event-topic", placeholder: "Any" });
  const remember = element("input", { id: "event-remember", type: "checkbox" });
  const options = disclosure(
    "Source and topic",
    element("div", { class: "fields" }, labelled("Source", source), labelled("Topic to check", topic)),
    element("label", { class: "option" }, remember, "Store a report as a fact, even if it replaces none"),
  );

  /** @returns {Written} */
  function read() {
    if (!text.value.trim()) throw new TabshipError("input", "Write what happened, or pick an example.");
    const about = { source: source.value.trim() || undefined, topic: topic.value.trim() || null };
    return { event: newEvent({ text: text.value, ...about, remember: remember.checked }, 0), typed: text.value };
  }

  /** @type {Set<HTMLInputElement>} Those that an example filled, whose values would pass for the person's own. */
  const borrowed = new Set();

  /** @param {Iterable<HTMLInputElement>} inputs */
  function reset(inputs) {
    for (const input of inputs) Object.assign(input, { value: input.defaultValue, checked: false });
    borrowed.clear();
    setExample(null);
  }

  function clear() {
    text.value = "";
    draft.write(null);
    // A topic left behind would keep the next event from most facts.
    reset([...borrowed, topic, remember]);
  }

  /**
   * The event is stored before the model sees it, so it outlasts whatever happens next.
   * @param {Written} written
   */
  async function log({ event, typed }) {
    const { id } = await memory.log(event);
    if (text.value === typed) clear();
    await refresh();
    report.showEvent(id);
    return id;
  }

  let previews = 0;
  const preview = context.guard(async () => {
    const [event, turn] = [read().event, ++previews];
    const findings = await context.attempt((models) => memory.preview(event, models));
    if (turn === previews) report.showPreview(findings);
  });

  /**
   * @param {Written} written
   * @param {<T>(task: (models: Models) => Promise<T>) => Promise<unknown>} withModels
   */
  async function send(written, withModels) {
    previews++;
    await report.whileJudging(async () => {
      const id = await log(written);
      await withModels((models) => memory.judge(id, models));
      await refresh();
    });
  }

  const sendLive = context.modelButton(
    { id: "send", action: "Send", busy: "Judging…", check: read },
    (models, written) => send(written, (task) => task(models)),
  ).element;
  const sendRecorded = context.button({ id: "send-recorded", class: "button primary" }, "Send", () =>
    send(read(), context.attempt),
  );

  const chips = createChips("Examples", (/** @type {Starter["events"][number]} */ example) => pick(example));
  /** @param {Starter["events"][number] | null} example Until the model is loaded, an example needs no download. */
  function setExample(example) {
    const hadFocus = document.activeElement === sendRecorded;
    chips.select(example);
    sendRecorded.hidden = example === null;
    sendLive.hidden = example !== null;
    const about = [
      source.value.trim() || source.defaultValue,
      topic.value.trim(),
      remember.checked && "stored as a fact",
    ];
    setText(
      /** @type {Element} */ (options.querySelector("summary span")),
      `Source and topic: ${about.filter(Boolean).join(" · ")}`,
    );
    if (hadFocus) text.focus({ preventScroll: true });
  }

  /** @param {Starter["events"][number]} example */
  function pick(example) {
    text.value = example.text;
    source.value = example.source;
    topic.value = example.topic ?? "";
    remember.checked = example.remember;
    for (const input of [source, topic, remember]) borrowed.add(input);
    options.open ||= example.topic !== null || example.remember;
    setExample(example);
    return preview();
  }

  chips.offer(starter.events, ({ title, text }) => title ?? shorten(text, LONGEST_CHIP));
  setExample(null);
  text.value = draft.read() ?? "";
  text.addEventListener("input", () => {
    draft.write(text.value || null);
    reset(borrowed);
  });
  for (const input of [source, topic, remember]) {
    input.addEventListener("input", () => {
      borrowed.delete(input);
      setExample(null);
    });
  }

  const buttons = row(
    sendLive,
    sendRecorded,
    button({ id: "preview", class: "button secondary" }, "Preview", preview),
    context.button({ id: "send-later", class: "button quiet" }, "Keep for later", () => log(read())),
  );
  return {
    examples: chips.element,
    element: panel({ title: "Event" }, labelled("What happened", text), options, buttons),
    pickFirst: () => text.value === "" && pick(starter.events[0]),
  };
}
