/** Each step's result, and the one editor that replaces whichever of them the person wants to change. */

import { element } from "../../ui/dom.js";
import { createModelButton } from "../../ui/model-button.js";
import { bindFormKeys, button, tag } from "../../ui/widgets/controls.js";

/** @import { PlanStep, TypedResults } from "./types.js" */

/**
 * @param {import("../../ui/model-host.js").ModelHost} host
 * @param {(results: TypedResults, index: number) => Promise<void>} replan Plans the shown prompt again.
 */
export function createResultEditor(host, replan) {
  /** @type {TypedResults} */
  let typed = new Map();
  /** @type {{index: number, call: string | null, shown: HTMLElement} | null} */
  let editing = null;
  /** @type {Map<number, HTMLElement>} */
  const editButtons = new Map();

  const area = element("textarea", { id: "result-text", class: "code", rows: 2, dir: "auto" });
  const apply = createModelButton(host, { id: "plan-on", action: "Plan on", busy: "Running…" }, async () => {
    if (editing) await replan(withDraft(), editing.index);
  });
  const simulate = button({ class: "button quiet" }, "Use the simulated one", () => {
    if (editing) replan(new Map([...typed].filter(([index]) => index !== editing?.index)), editing.index);
  });
  const actions = element(
    "div",
    { class: "actions row" },
    apply.element,
    button({ class: "button quiet" }, "Cancel", cancel),
    simulate,
  );
  const label = element("label", { for: "result-text", class: "hint" });
  const form = element("div", { class: "result-form" }, label, area, actions);
  bindFormKeys(form, apply.press, cancel);

  function withDraft() {
    return new Map(editing ? [...typed, [editing.index, { call: editing.call, text: area.value }]] : typed);
  }

  function close() {
    if (editing) form.replaceWith(editing.shown);
    editing = null;
  }

  function cancel() {
    const index = editing?.index;
    close();
    if (index !== undefined) editButtons.get(index)?.focus();
  }

  return {
    /** What the person has typed for the plan on show, counting an editor that is still open. */
    read: withDraft,
    /** @param {TypedResults} results Those that went into the plan that is about to be shown. */
    reset(results) {
      close();
      typed = results;
      editButtons.clear();
    },
    /** @param {number} index */
    focus: (index) => editButtons.get(index)?.focus(),
    /**
     * @param {PlanStep} step
     * @param {number} index
     * @param {(Node | string)[]} text The result, with its highlights.
     */
    box({ call, result, tool }, index, text) {
      const edit = button({ class: "button quiet", "aria-label": `Edit result ${index + 1}` }, "Edit", () => {
        close();
        editing = { index, call, shown };
        label.textContent = `What ${tool} returns`;
        area.value = result ?? "";
        simulate.hidden = !typed.has(index);
        shown.replaceWith(form);
        area.focus();
      });
      editButtons.set(index, edit);
      const shown = element(
        "div",
        { class: "result" },
        typed.has(index) ? tag("Your result", "accent") : tag("Simulated result"),
        element("p", { class: "passage", dir: "auto" }, ...text),
        edit,
      );
      return shown;
    },
  };
}
