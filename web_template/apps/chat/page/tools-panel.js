/** Lists the tools and where each sends its arguments, with the switch for those that use the network. */

import { element, fill } from "../../../ui/dom.js";
import { tag } from "../../../ui/widgets/controls.js";
import { toggle } from "../../../ui/widgets/fields.js";
import { panel } from "../../../ui/widgets/layout.js";

/** @import { AppContext } from "../../shared/types.js" */
/** @import { Tool } from "../../tools/tool.js" */

/**
 * @param {AppContext} context
 * @param {Tool[]} tools
 * @param {(allowed: boolean) => void} onSwitch
 */
export function createToolsPanel(context, tools, onSwitch) {
  const stored = context.stored("network", 1);
  const checked = stored.read() !== false;
  const { input, element: network } = toggle({ id: "network", label: "Allow network tools", checked }, (allowed) => {
    onSwitch(allowed);
    stored.write(allowed);
    show();
  });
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
  show();
  return {
    element: panel(
      { title: "Tools", hint: "Only a tool's arguments leave this tab. With network tools off, nothing does." },
      network,
      list,
    ),
    allowsNetwork: () => input.checked,
  };
}
