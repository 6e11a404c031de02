/** Lists the tools and where each sends its arguments, with the switch for those that use the network. */

import { element, fill } from "../../../ui/dom.js";
import { tag } from "../../../ui/widgets/controls.js";
import { panel } from "../../../ui/widgets/layout.js";

/** @import { Network } from "../../shared/page/network.js" */
/** @import { Tool } from "../../tools/tool.js" */

/**
 * @param {Tool[]} tools
 * @param {Network} network
 */
export function createToolsPanel(tools, network) {
  const list = element("ul", { id: "tools" });

  /** @param {Tool} tool */
  function row({ id, whenToUse, service, sideEffect }) {
    const isOff = Boolean(service) && !network.isOn();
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
      {
        title: "Tools",
        hint: "Only a tool's arguments leave this tab, and you are asked before the first go to each host. With network tools off, nothing does.",
      },
      network.element,
      list,
    ),
    show,
  };
}
