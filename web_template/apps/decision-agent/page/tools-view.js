/** Lists the tools, takes the person's own, and shows what the tools have saved and sent. */

import { element, fill } from "../../../ui/dom.js";
import { count, quoted } from "../../../ui/format.js";
import { tag } from "../../../ui/widgets/controls.js";
import { columns, emptyNote, hintLine, panel, row, stack } from "../../../ui/widgets/layout.js";
import { jsonText } from "../../shared/json.js";
import { createImporter, downloadButton } from "../../shared/page/import-export.js";
import { spellService } from "../../shared/page/network.js";
import { STARTER_FILE } from "../starter-file.js";
import { MAX_OWN_TOOLS, toolbox } from "../toolbox.js";

/** @import { Child } from "../../../ui/dom.js" */
/** @import { AppContext } from "../../shared/types.js" */
/** @import { Tool } from "../../tools/tool.js" */
/** @import { UserData } from "./user-data.js" */

/**
 * @param {Tool} tool
 * @param {boolean} isOwn
 */
function toolItem({ id, whenToUse, slots, sideEffect, service }, isOwn) {
  return element(
    "li",
    { "data-tool": id },
    row(
      element("code", {}, element("b", {}, id), `(${slots.map(({ name }) => name).join(", ")})`),
      isOwn && tag("Added", "good"),
      !!sideEffect && tag("Asks first", "warning"),
      !!service && tag("Network"),
    ),
    element("p", { class: "hint", dir: "auto" }, whenToUse),
    !!service && hintLine(`Calls ${spellService(service)}`),
  );
}

/**
 * @param {Element} holder
 * @param {Child[][]} rows
 * @param {string} whenEmpty
 */
function showRows(holder, rows, whenEmpty) {
  const items = rows.map((cells) => element("li", { class: "spread" }, ...cells));
  fill(holder, items.length > 0 ? element("ul", { class: "records" }, ...items) : emptyNote(whenEmpty));
}

/**
 * @param {AppContext} context
 * @param {UserData} userData
 */
export function createToolsView(context, userData) {
  const tools = element("ul", { id: "tools", class: "records" });
  const [files, notes, outbox] = ["tool-files", "notes", "outbox"].map((id) => element("div", { id }));
  const text = (/** @type {string} */ words) => element("span", { dir: "auto" }, words);
  /** @type {(name: string, remove: () => unknown) => HTMLElement} */
  const remover = (name, remove) =>
    context.button({ class: "button quiet destructive", "aria-label": `Remove ${name}` }, "Remove", remove);

  async function refresh() {
    const own = userData.declarations();
    fill(tools, ...toolbox(own).map((tool, i) => toolItem(tool, i < own.length)));
    const fileRows = userData
      .files()
      .map(({ id, name, tools, warnings = [], problem }) => [
        text(
          problem
            ? `Not in use. ${problem}`
            : [`${name}: ${tools.map((tool) => tool.id).join(", ")}`, ...warnings].join(" · "),
        ),
        remover(name, () => userData.removeFile(id)),
      ]);
    showRows(files, fileRows, "");
    files.hidden = fileRows.length === 0;
    showRows(
      outbox,
      userData.outbox.map((message) => [text(`To ${message.to}: ${message.text}`)]),
      "No messages yet.",
    );
    const saved = await userData.notes.list();
    const noteRows = saved.map((note) => [text(note.text), remover(note.text, () => userData.notes.remove(note.id))]);
    showRows(notes, noteRows, "No notes yet. Try the goal “Remember that the gate code is 5130”.");
  }

  const importer = createImporter(
    {
      id: "own-tools",
      label: "A file of tools",
      accept: ".json",
      placeholder: '{"format": "tabship-tools", "version": 1, "tools": […]}',
    },
    async ([file]) => {
      const added = await userData.addFile(file);
      return `Added ${count(added.length, "tool")}, ${quoted(added.map(({ id }) => id))}. Run a goal to try it.`;
    },
  );
  const starter = downloadButton({ id: "starter", label: "Download an example", name: "tools.json" }, () =>
    jsonText(STARTER_FILE),
  );
  const kept = userData.lasting
    ? "Kept in this browser."
    : "Lost when this page closes, since the browser keeps nothing for it.";
  const ownHint = `Up to ${MAX_OWN_TOOLS}. Each is data, never code: a table, a text or one web request. ${kept}`;
  userData.changes.addEventListener("change", () => refresh());
  return {
    refresh,
    element: columns(
      "even",
      panel({ title: "Tools", hint: "The model picks among these by their descriptions." }, tools),
      stack(
        panel({ title: "Your own tools", hint: ownHint, actions: [starter] }, files, importer),
        panel({ title: "Notes", hint: `What live runs search, save and delete. ${kept}` }, notes),
        panel({ title: "Outbox", hint: "Messages are simulated. They go no further than this list." }, outbox),
      ),
    ),
  };
}
