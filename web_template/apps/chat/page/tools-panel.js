/** Lists the tools, with each one's tier and where it sends its arguments, below the tiers' switches. */

import { element, fill } from "../../../ui/dom.js";
import { tag } from "../../../ui/widgets/controls.js";
import { panel } from "../../../ui/widgets/layout.js";
import { tierOf } from "../../tools/tool.js";

/** @import { Network, TierSwitch } from "../../shared/page/network.js" */
/** @import { Tool } from "../../tools/tool.js" */

/**
 * @param {Tool} tool
 * @param {boolean} isOn
 */
function row(tool, isOn) {
  const { id, whenToUse, service, sideEffect } = tool;
  const hosts = service?.origins.map((origin) => new URL(origin).host).join(" and ");
  const receivers = service?.onward ? `this site, and on to ${service.onward}` : hosts;
  const tags = [tag(tierOf(tool)), !isOn && tag("off"), !!sideEffect && tag("asks first")];
  return element(
    "li",
    { "data-off": !isOn },
    element("p", { class: "row" }, element("strong", {}, id), ...tags),
    element("p", { class: "hint", dir: "auto" }, whenToUse, receivers && isOn ? ` · sends to ${receivers}` : null),
  );
}

/**
 * @param {Tool[]} tools
 * @param {Network} network
 * @param {TierSwitch | null} gateway
 */
export function createToolsPanel(tools, network, gateway) {
  const list = element("ul", { id: "tools" });
  return {
    element: panel(
      {
        title: "Tools",
        hint: "Only a tool's arguments leave this tab, and you are asked before the first go to each host. With network tools off, no tool sends anything.",
      },
      network.element,
      gateway?.element ?? null,
      list,
    ),
    /** @param {Tool[]} usable */
    show(usable) {
      if (gateway)
        Object.assign(gateway.input, { disabled: !network.isOn(), checked: network.isOn() && gateway.isOn() });
      fill(list, ...tools.map((tool) => row(tool, usable.includes(tool))));
    },
  };
}
