/** What the judge's view and the router's have in common: examples, a text to ask about, and a result that follows it. */

import { TabshipError } from "../../../lib/errors.js";
import { element, fill } from "../../../ui/dom.js";
import { createChips } from "../../../ui/widgets/chips.js";
import { columns, emptyNote, panel, stack } from "../../../ui/widgets/layout.js";
import { notRecordedNote } from "../../shared/page/model-answers.js";

/** @import { AppContext, Models } from "../../shared/types.js" */
/** @import { Example } from "../corpus.js" */
/** @import { Library } from "../library.js" */

/** @typedef {{element: HTMLElement, regate: () => void}} Result `regate` applies the thresholds now in force. */

/**
 * @typedef {object} Subject
 * @property {string} id
 * @property {"claim" | "question"} noun
 * @property {string} action
 * @property {(example: Example) => void} [onExample]
 * @property {() => void} check Refuses what could not be asked.
 * @property {(text: string, models: Models) => Promise<Result>} ask
 */

const LONGEST_TEXT = 2000;

/**
 * @param {AppContext} context
 * @param {Library} library
 * @param {Subject} subject
 */
export function createQueryForm(context, library, { id, noun, action, onExample, check, ask }) {
  const area = element("textarea", { id: `${id}-text`, class: "query", dir: "auto", rows: 2 });
  const staleNote = element("p", { class: "notice neutral", role: "status" });
  const body = element("div", { id: `${id}-result`, class: "result" });
  const chips = createChips("Examples", (/** @type {Example} */ example) => {
    take(example);
    return refresh();
  });
  /** @type {Result | null} */
  let result = null;
  /** @type {Example | null} */
  let picked = null;
  /** Counts the changes of input, so that a slow answer cannot pass for that of a later one. */
  let revision = 0;
  let needsRefresh = true;

  const run = context.modelButton({ id: `${id}-run`, action, busy: "Reading…", check: checkAll }, async (models) => {
    await library.catchUp();
    await answer(() => ask(area.value.trim(), models));
  });

  function checkAll() {
    const { length } = area.value.trim();
    if (length === 0) throw new TabshipError("input", `The ${noun} is empty. Write one first.`);
    if (length > LONGEST_TEXT) {
      throw new TabshipError(
        "input",
        `The ${noun} is longer than ${LONGEST_TEXT.toLocaleString("en")} characters. Shorten it.`,
      );
    }
    check();
  }

  /** @param {() => Promise<Result | null>} task */
  async function answer(task) {
    const asked = ++revision;
    body.ariaBusy = "true";
    try {
      const answered = await task();
      if (asked !== revision) return;
      result = answered;
      result?.regate();
      fill(body, result?.element ?? notRecordedNote());
      showStale(false);
    } catch (error) {
      if (asked === revision) showStale(true);
      throw error;
    } finally {
      if (asked === revision) body.ariaBusy = "false";
    }
  }

  /** @param {boolean} isStale */
  function showStale(isStale) {
    body.toggleAttribute("data-stale", isStale && result !== null);
    staleNote.textContent = isStale && result ? `This result is from before your change. ${action} it again.` : "";
  }

  /** Answers from the model if it is loaded, and else from the recordings. */
  const refresh = context.guard(async () => {
    needsRefresh = false;
    try {
      checkAll();
    } catch (error) {
      if (!(error instanceof TabshipError)) throw error;
      const nothing = { element: emptyNote(error.message), regate() {} };
      await answer(async () => nothing);
      result = null;
      return;
    }
    await answer(() => context.attempt((models) => ask(area.value.trim(), models)));
  });

  /** @param {Example} example */
  function take(example) {
    picked = example;
    area.value = example[noun] ?? "";
    onExample?.(example);
  }

  function leaveExample() {
    picked = null;
    chips.select(null);
  }

  function edited() {
    revision++;
    body.ariaBusy = "false";
    leaveExample();
    showStale(true);
  }

  function offerExamples() {
    const examples = library.corpus.examples.filter((example) => example[noun]);
    const isUntouched = picked !== null || area.value === "";
    const kept = examples.find((example) => example[noun] === picked?.[noun]) ?? examples[0];
    if (isUntouched && kept) take(kept);
    else if (isUntouched) area.value = "";
    chips.offer(examples, ({ title }) => title, picked);
    chips.element.hidden = examples.length === 0;
  }

  area.addEventListener("input", edited);
  area.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run.press();
  });
  library.addEventListener("change", () => {
    revision++;
    needsRefresh = true;
    // The result may quote a document that has gone.
    result = null;
    fill(body);
    if (area.checkVisibility()) onShow();
  });

  function onShow() {
    if (!needsRefresh) return;
    offerExamples();
    return refresh();
  }

  return {
    area,
    button: run.element,
    /** @type {(input: HTMLElement, resultTitle: string, thresholds: HTMLElement) => HTMLElement} */
    layOut: (input, title, thresholds) =>
      stack(chips.element, columns("wide-end desk", input, panel({ title }, staleNote, body), thresholds)),
    edited,
    leaveExample,
    refresh,
    regate: () => result?.regate(),
    onShow,
  };
}
