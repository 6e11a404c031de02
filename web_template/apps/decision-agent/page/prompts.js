/** The three things for which a run waits on the person: a held step, a side effect, and a question. */

import { element, fill, setText } from "../../../ui/dom.js";
import { messageOf, percent } from "../../../ui/format.js";
import { chip } from "../../../ui/widgets/chips.js";
import { button } from "../../../ui/widgets/controls.js";
import { form } from "../../../ui/widgets/fields.js";
import { row } from "../../../ui/widgets/layout.js";
import { createCallFields } from "../../shared/page/call-fields.js";
import { FINISH } from "../../tools/conversation.js";
import { checkCall, MAX_ARGUMENT_CHARACTERS } from "../../tools/tool.js";
import { spellCall } from "../policy.js";
import { optionsFor } from "../spans.js";
import { effectOf } from "./wording.js";

/** @import { Child } from "../../../ui/dom.js" */
/** @import { Tool } from "../../tools/tool.js" */
/** @import { Span } from "../spans.js" */
/** @import { Call, Step } from "../types.js" */

/** @param {Call} call */
export function argumentList({ args }) {
  const rows = Object.entries(args).flatMap(([name, value]) => [
    element("dt", {}, name),
    element("dd", { dir: "auto" }, value),
  ]);
  return rows.length > 0 && element("dl", { class: "arguments" }, ...rows);
}

/**
 * @param {{id: string, title: string, accept: string, decline: string}} names
 * @param {{onAccept: () => void, onDecline: () => void}} listeners
 * @param {Child[]} children
 */
function promptForm({ id, title, accept, decline }, { onAccept, onDecline }, ...children) {
  return form(
    // The form takes the focus and not its button, so that a second Enter cannot allow what has not been read.
    { id, class: "prompt", tabindex: -1, "aria-labelledby": "prompt-title" },
    onAccept,
    element("h3", { id: "prompt-title" }, title),
    ...children,
    row(
      element("button", { id: "accept", class: "button primary" }, accept),
      button({ id: "decline", class: "button quiet" }, decline, onDecline),
    ),
  );
}

/**
 * @param {{step: Step, tools: Tool[], spans: Span[], intended: Call | null, first?: string}} held `intended` is an
 *   example's own step, and `first` a tool to start on.
 * @param {(call: Call | null) => void} answer
 */
export function heldPrompt({ step, tools, spans, intended, first = step.proposal.tool }, answer) {
  const shares = step.reading.answers.next_action.probabilities ?? {};
  const about = element("p", { class: "hint" });
  const slots = element("div");
  const problem = element("p", { class: "problem", role: "alert" });
  /** @type {() => Call} */
  let read;

  /** @param {string} tool */
  const draftOf = (tool) => (tool === step.proposal.tool ? step.proposal : { tool, args: {} });
  const chips = tools
    .toSorted((a, b) => (shares[b.id] ?? 0) - (shares[a.id] ?? 0))
    .map((tool) => {
      const share = shares[tool.id] >= 0.01 && element("small", {}, ` ${percent(shares[tool.id])}`);
      return { tool, ...chip({ name: "tool", value: tool.id }, () => choose(draftOf(tool.id)), tool.id, share) };
    });

  /** @param {Call} call */
  function choose({ tool: id, args }) {
    const { tool, input } = chips.find((each) => each.tool.id === id) ?? chips[0];
    const fields = createCallFields(tool, args, (slot) => optionsFor(slot, spans));
    input.checked = true;
    setText(
      about,
      id === FINISH
        ? "Ends the run, and answers with the last good reply."
        : `${tool.id}: ${tool.whenToUse}. ${effectOf(tool)}`,
    );
    setText(problem, "");
    fill(slots, fields.element);
    read = fields.read;
  }

  function onAccept() {
    const checked = checkCall(read(), tools);
    if (checked.call) answer(checked.call);
    else setText(problem, checked.problem);
  }

  choose(draftOf(first));
  const differs = intended && spellCall(intended) !== spellCall(step.proposal);
  return promptForm(
    { id: "held", title: "What should this step be?", accept: "Take this step", decline: "End the run" },
    { onAccept, onDecline: () => answer(null) },
    element("div", { class: "chips", role: "radiogroup", "aria-label": "Tool" }, ...chips.map((each) => each.element)),
    about,
    slots,
    differs &&
      button({ id: "intended", class: "button quiet" }, `Fill in the example's step: ${spellCall(intended)}`, () =>
        choose(intended),
      ),
    problem,
  );
}

/**
 * @param {{call: Call, tool: Tool, consequence: string, preview: string}} effect
 * @param {(allowed: Call | false) => void} answer
 */
export function confirmPrompt({ call, tool, consequence, preview }, answer) {
  const fields = createCallFields(tool, call.args);
  const [effect, problem] = [element("p", { dir: "auto" }, preview), element("p", { class: "problem", role: "alert" })];
  let previewed = spellCall(call);

  async function showPreview() {
    const edited = fields.read();
    const text = await tool.preview?.(edited.args).catch(messageOf);
    if (spellCall(edited) !== spellCall(fields.read())) return;
    setText(effect, text ?? "");
    previewed = spellCall(edited);
  }

  function onAccept() {
    const checked = checkCall(fields.read(), [tool]);
    if (!checked.call) setText(problem, checked.problem);
    else if (spellCall(checked.call) === previewed) answer(checked.call);
  }

  fields.element.addEventListener("input", showPreview);
  return promptForm(
    { id: "confirm", title: `Allow ${tool.id}?`, accept: "Allow", decline: "Refuse and end the run" },
    { onAccept, onDecline: () => answer(false) },
    fields.element,
    Boolean(tool.preview) && effect,
    element("p", {}, consequence),
    problem,
  );
}

/**
 * @param {string} question
 * @param {(reply: string | null) => void} answer
 */
export function askPrompt(question, answer) {
  const reply = element("input", {
    id: "reply",
    required: true,
    maxlength: MAX_ARGUMENT_CHARACTERS,
    autocomplete: "off",
    dir: "auto",
    "aria-labelledby": "prompt-title",
  });
  return promptForm(
    { id: "ask", title: question, accept: "Reply", decline: "Give no answer" },
    { onAccept: () => answer(reply.value), onDecline: () => answer(null) },
    reply,
  );
}
