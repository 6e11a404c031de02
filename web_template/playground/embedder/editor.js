/** The editor for a query and the passages that are ranked against it. */

import { element } from "../../ui/dom.js";
import { editorHead } from "../../ui/widgets/controls.js";
import { createTextField, dropdown, setOptions } from "../../ui/widgets/fields.js";
import { createPassageList } from "../workbench/passage-list.js";

/** @import { Meta, Request } from "./types.js" */

/** @type {import("../workbench/request-view.js").CreateEditor<Request>} */
export function createEditor(onEdit) {
  const query = createTextField({ id: "query", rows: 2, placeholder: "What are you looking for?" }, onEdit);
  const passages = createPassageList(onEdit);
  const queryPrompt = createPromptMenu("query-prompt", "Prompt for the query", onEdit);
  const passagePrompt = createPromptMenu("passage-prompt", "Prompt for the passages", onEdit);

  /** @param {string[]} texts */
  const requestWith = (texts) => ({
    query: query.read(),
    passages: texts,
    queryPrompt: queryPrompt.read(),
    passagePrompt: passagePrompt.read(),
  });

  /** @param {Request} request */
  function write(request) {
    query.write(request.query);
    passages.write(request.passages);
    queryPrompt.write(request.queryPrompt);
    passagePrompt.write(request.passagePrompt);
  }

  return {
    sections: [
      element("section", {}, editorHead(["Query", "query"], "What to match", queryPrompt.element), query.element),
      element("section", {}, editorHead("Passages", "What to rank", passagePrompt.element), ...passages.elements),
    ],
    read: () => requestWith(passages.read().filter((text) => text.trim() !== "")),
    write,
    snapshot: () => write.bind(null, requestWith(passages.read())),
    fitTo(meta) {
      queryPrompt.fitTo(meta);
      passagePrompt.fitTo(meta);
    },
  };
}

/**
 * Hidden unless the model has prompts.
 * @param {string} id
 * @param {string} label
 * @param {() => void} onEdit
 */
function createPromptMenu(id, label, onEdit) {
  const select = dropdown({ id, "aria-label": label }, [], onEdit);

  /** @param {string | null} name One that this model lacks stands for its default. */
  function write(name) {
    select.value = name ?? "";
    if (select.selectedIndex < 0) select.value = "";
  }

  return {
    element: select,
    read: () => select.value || null,
    write,
    /** @param {Meta} meta */
    fitTo({ prompts, default_prompt }) {
      const selected = select.value;
      /** @type {[string, string][]} */
      const named = Object.keys(prompts).map((name) => [name, `Prompt: ${name}`]);
      setOptions(select, [["", default_prompt ? "Default prompt" : "No prompt"], ...named], "");
      select.hidden = !Object.values(prompts).some(Boolean);
      write(selected);
    },
  };
}
