/** The tools that the model chooses among, with the means to try, remove, restore and add one. */

import { shapeOfTool } from "../../lib/families/agent/tools/definitions.js";
import { element, fill, setText } from "../../ui/dom.js";
import { count } from "../../ui/format.js";
import { button, sectionHead, tag } from "../../ui/widgets/controls.js";
import { searchField } from "../../ui/widgets/fields.js";
import { hintLine } from "../../ui/widgets/layout.js";
import { Catalogue } from "./catalogue.js";
import { createToolForm } from "./tool-form.js";

/** @import { Entry } from "./catalogue.js" */
/** @import { Tool } from "./types.js" */

const MOST_TOOLS_UNFILTERED = 8;

/**
 * @param {import("../../ui/model-host.js").ModelHost} host
 * @param {() => void} onEdit
 * @param {(prompt: string) => void} onTry
 */
export function createToolsPanel(host, onEdit, onTry) {
  let catalogue = new Catalogue(host, { tools: [] });
  /** @type {Map<string, Catalogue>} */
  const cataloguesByModel = new Map();

  const tally = element("span", { id: "tool-count", class: "hint" });
  const status = element("p", { id: "tools-status", class: "hint", role: "status" });
  const list = element("ul", { id: "tools", class: "tool-list" });
  const filter = searchField({ id: "tool-filter", label: "Filter the tools", placeholder: "Filter" }, show);
  const opener = button({ id: "add-tool", class: "button quiet add", "aria-controls": "tool-form" }, "Add a tool", () =>
    showForm(form.element.hidden === true),
  );
  const reset = button({ id: "reset-tools", class: "button quiet" }, "Reset", () => {
    catalogue.reset();
    edited("The model has its own tools again.");
    opener.focus();
  });
  const form = createToolForm(host, add, () => showForm(false));
  form.element.hidden = true;
  opener.ariaExpanded = "false";

  /** @param {boolean} open */
  function showForm(open) {
    form.element.hidden = !open;
    opener.ariaExpanded = String(open);
    (open ? form : opener).focus();
  }

  /** @param {unknown} definition */
  async function add(definition) {
    const { added, leftOut } = await catalogue.add(definition);
    filter.value = "";
    edited([`Added ${added.length > 1 ? count(added.length, "tool") : added[0].name}.`, ...leftOut].join(" "));
    list.scrollTop = 0;
    showForm(false);
  }

  /** @param {string} message */
  function edited(message) {
    setText(status, message);
    show();
    onEdit();
  }

  /**
   * @param {Entry} entry
   * @param {number} position
   */
  function toggle(entry, position) {
    const { name } = entry.tool;
    if (entry.status === "removed") {
      catalogue.restore(entry.tool);
      edited(`Restored ${name}.`);
    } else if (catalogue.inUse.length > 1) {
      catalogue.remove(entry.tool);
      edited(`Removed ${name}.`);
    } else {
      setText(status, "The model needs at least one tool. Add or restore another first.");
    }
    // The list was rebuilt, which took the focus with it.
    const toggles = [...list.querySelectorAll("button:last-child")];
    /** @type {HTMLElement} */ (toggles[position] ?? toggles.at(-1) ?? opener).focus();
  }

  /**
   * @param {Entry} entry
   * @param {number} position
   */
  function row(entry, position) {
    const { tool, status, sample } = entry;
    const onToggle = () => toggle(entry, position);
    return element(
      "li",
      { "data-status": status },
      element(
        "div",
        {},
        element("p", { class: "signature" }, ...signature(tool), status === "added" && tag("Yours", "accent")),
        hintLine(element("bdi", {}, tool.description)),
      ),
      sample !== undefined &&
        status !== "removed" &&
        button({ class: "button quiet", "aria-label": `Try ${tool.name}`, title: sample }, "Try", () => onTry(sample)),
      status === "removed"
        ? button({ class: "button quiet", "aria-label": `Restore ${tool.name}` }, "Restore", onToggle)
        : button({ class: "remove", "aria-label": `Remove ${tool.name}` }, "×", onToggle),
    );
  }

  function show() {
    const entries = catalogue.entries();
    filter.hidden = entries.length <= MOST_TOOLS_UNFILTERED && filter.value === "";
    const sought = filter.value.trim().toLowerCase();
    const matching = entries.filter(({ tool }) => `${tool.name} ${tool.description}`.toLowerCase().includes(sought));
    fill(list, ...matching.map(row), matching.length === 0 && element("li", { class: "hint" }, "No tool matches."));
    setText(tally, `${count(catalogue.inUse.length, "tool")} to choose from`);
    reset.hidden = catalogue.key === "";
  }

  return {
    element: element(
      "section",
      { class: "panel tools", "aria-labelledby": "tools-heading" },
      sectionHead(
        element("h2", { id: "tools-heading" }, "Tools"),
        tally,
        element("div", { class: "actions row" }, reset, opener),
      ),
      form.element,
      status,
      filter,
      list,
    ),
    catalogue: () => catalogue,
    /** @param {import("../../lib/types.js").Description} description */
    showModel({ name, meta }) {
      catalogue = cataloguesByModel.get(name) ?? new Catalogue(host, meta);
      cataloguesByModel.set(name, catalogue);
      setText(status, "");
      filter.value = "";
      show();
    },
  };
}

/** @param {Tool} tool */
function signature(tool) {
  const { name, args } = tool;
  const { forms } = shapeOfTool(tool);
  /** @param {string} argument */
  const isRequired = (argument) => forms.every(({ slots }) => slots.some((s) => s.name === argument && s.required));
  const marked = args.map((argument) => (isRequired(argument) ? argument : `${argument}?`));
  return [element("span", { class: "tool-name" }, name), element("span", { class: "hint" }, `(${marked.join(", ")})`)];
}
