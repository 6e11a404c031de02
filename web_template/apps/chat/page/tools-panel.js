/** Lists the tools and where each sends its arguments, with the switch for those that use the network. */

import { tag } from "../../../ui/controls.js";
import { element, fill } from "../../../ui/dom.js";
import { panel } from "../../shared/page/layout.js";

/** @import { AppContext } from "../../shared/types.js" */
/** @import { Tool } from "../../tools/tool.js" */

/**
 * @param {AppContext} context
 * @param {Tool[]} tools
 * @param {(allowed: boolean) => void} onSwitch
 */
export function createToolsPanel(context, tools, onSwitch) {
  const stored = context.stored("network", 1);
  const input = element("input", { id: "network", type: "checkbox", role: "switch", checked: stored.read() !== false });
  const list = element("ul", { id: "tools" });

  /** @param {Tool} tool */
  function row({ id, whenToUse, service, sideEffect }) {
    const isOff = Boolean(service) && !input.checked;
    const hosts = service?.origins.map((origin) => new URL(origin).host).join(" and ");
    return element(
      "li",
      { "data-off": isOff },
      element("p", { class: "row" }, element("strong", {}, id), isOff && tag("off"), !!sideEffect && tag("asks first")),
      element("p", { class: "hint", dir: "auto" }, whenToUse, hosts && !isOff ? ` · sends to ${hosts}` : null),
    );
  }

  const show = () => fill(list, ...tools.map(row));
  input.addEventListener("change", () => {
    onSwitch(input.checked);
    stored.write(input.checked);
    show();
  });
  show();
  return {
    element: panel(
      { title: "Tools", hint: "Only a tool's arguments leave this tab. With network tools off, nothing does." },
      element("label", { class: "toggle" }, element("span", {}, "Allow network tools"), input),
      list,
    ),
    allowsNetwork: () => input.checked,
  };
}
