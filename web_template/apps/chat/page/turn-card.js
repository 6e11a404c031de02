/** One turn on the page: the message, the tool's call and result, and the answer. All of it is shown as text. */

import { element, fill, setText } from "../../../ui/dom.js";
import { count } from "../../../ui/format.js";
import { button, tag } from "../../../ui/widgets/controls.js";
import { form } from "../../../ui/widgets/fields.js";
import { row } from "../../../ui/widgets/layout.js";
import { createCallFields } from "../../shared/page/call-fields.js";
import { sendingOf } from "../../shared/page/network.js";
import { checkCall } from "../../tools/tool.js";

/** @import { Call, Tool } from "../../tools/tool.js" */
/** @import { Turn } from "../conversation.js" */

const NOTES = Object.freeze({
  planning: "Choosing a tool, or none…",
  confirming: "",
  calling: "Waiting for the tool…",
  answering: "Writing…",
  done: "",
  refused: "You refused, so the tool was not run.",
  stopped: "Stopped.",
  failed: "This turn failed.",
});

/** @param {Turn} turn */
function noteOf({ stage, answer, forgotten, plan, declined, cut, abridged }) {
  const sentences = [
    plan?.problem && `No tool was run. ${plan.problem}`,
    declined && "Nothing was sent, so the model answers without the tool.",
    stage === "answering" && answer ? "" : NOTES[stage],
    stage === "done" && !answer.trim() && "The model wrote nothing.",
    abridged && "The model had room for only the start of the result.",
    cut && "The answer was cut at its limit. The Agent tab can allow a longer one.",
    forgotten > 0 && `To make room, the model no longer reads the ${count(forgotten, "oldest turn")} that it had.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

/**
 * @param {Call} call
 * @param {Turn["result"]} result
 */
function callParts({ tool, args }, result) {
  const values = Object.entries(args).map(([name, value]) =>
    element("span", {}, `${name}: `, element("bdi", {}, value)),
  );
  const sources = (result?.sources ?? []).map(({ title, url }) =>
    element("a", { href: url, target: "_blank", rel: "noreferrer" }, title),
  );
  return [
    element("p", { class: "row" }, tag(tool, result?.failed ? "danger" : "good"), ...values),
    result ? element("p", { class: "result", dir: "auto" }, result.text) : null,
    sources.length > 0 && element("p", { class: "row hint" }, ...sources),
  ];
}

/**
 * @param {string} text
 * @param {(turn: Turn) => void} onRetry
 */
export function createTurnCard(text, onRetry) {
  /** @type {Turn} */
  let shown;
  const call = element("div", { class: "call", hidden: true });
  const asking = element("div", { class: "confirm", role: "group", tabindex: -1, hidden: true });
  const answer = element("p", { class: "bubble answer", dir: "auto" });
  const note = element("p", { class: "hint note" }, "Waiting for the model…");
  const mine = element("p", { class: "bubble mine", dir: "auto" }, text);
  const retry = button({ class: "button quiet retry" }, "Try again", () => onRetry(shown));
  retry.hidden = true;
  const node = element("li", { class: "turn", "aria-busy": "true" }, mine, call, asking, answer, note, retry);

  return {
    element: node,
    /** @param {Turn} turn */
    show(turn) {
      const { stage, plan, result } = turn;
      shown = turn;
      if (stage !== node.dataset.stage && plan?.call) fill(call, ...callParts(plan.call, result));
      if (plan) node.dataset.plan = plan.problem ? "invalid" : "valid";
      node.dataset.stage = stage;
      // A screen reader then reads the answer once, and not piece by piece.
      node.ariaBusy = String(["planning", "calling", "answering"].includes(stage));
      call.hidden = !plan?.call || stage === "confirming" || Boolean(turn.declined);
      asking.hidden = stage !== "confirming";
      if (asking.hidden) fill(asking);
      retry.hidden = !(stage === "failed" || (stage === "done" && result?.failed));
      setText(answer, turn.answer.trim());
      setText(note, noteOf(turn));
    },
    /** @type {(call: Call, tool: Tool) => Promise<Call | false>} */
    confirm: ({ args }, tool) =>
      new Promise((resolve) => {
        const fields = createCallFields(tool, args);
        const problem = element("p", { class: "problem", role: "alert" });
        function allow() {
          const checked = checkCall(fields.read(), [tool]);
          if (checked.call) resolve(checked.call);
          else setText(problem, checked.problem);
        }
        const question = element(
          "p",
          { class: "question" },
          element("strong", {}, `Allow ${tool.id}? `),
          sendingOf(tool),
        );
        const buttons = row(
          element("button", { class: "button primary allow" }, "Allow"),
          button({ class: "button quiet refuse" }, "Refuse", () => resolve(false)),
        );
        asking.ariaLabel = `Allow ${tool.id}?`;
        fill(asking, form({ class: "stack" }, allow, question, fields.element, problem, buttons));
        // Not its button, so that a second Enter cannot allow what has not been read.
        asking.focus();
      }),
  };
}
