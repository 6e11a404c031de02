/** The switch for a tier of tools, which holds in every tab, and the hosts that the person has allowed on this visit. */

import { toggle } from "../../../ui/widgets/fields.js";
import { ToolError } from "../../tools/tool.js";

/** @import { Tool } from "../../tools/tool.js" */
/** @import { AppContext } from "../types.js" */

/** @typedef {ReturnType<typeof createNetwork>} Network */
/** @typedef {ReturnType<typeof createTierSwitch>} TierSwitch */

/** @param {NonNullable<Tool["service"]>} service */
export function spellService({ name, origins }) {
  const hosts = origins.map((origin) => new URL(origin).host).join(", ");
  return hosts === name ? name : `${name} (${hosts})`;
}

/** @param {Tool} tool What allowing a call to it sends. Empty for a local one. */
export function sendingOf({ service, sideEffect }) {
  if (!service) return "";
  const then = sideEffect
    ? "It may change something there."
    : `If you allow it, you are not asked again ${service.hostOf ? "for that host " : ""}on this visit.`;
  const onward = service.onward ? `, and from there to ${service.onward}` : "";
  return `The text shown goes to ${spellService(service)}${onward}. ${then}`;
}

/**
 * @param {AppContext} context
 * @param {"network" | "gateway"} tier
 * @param {() => void} onChange
 */
export function createTierSwitch(context, tier, onChange) {
  const stored = context.stored(tier, 1);
  const isOn = () => stored.read() !== false;
  const { input, element } = toggle({ id: tier, label: `Allow ${tier} tools`, checked: isOn() }, (allowed) => {
    stored.write(allowed);
    follow();
  });

  function follow() {
    input.checked = isOn();
    onChange();
  }

  stored.watch(follow);
  return { element, input, isOn };
}

/**
 * @param {AppContext} context
 * @param {() => void} [onChange]
 */
export function createNetwork(context, onChange) {
  /** @type {Set<string>} */
  const allowedHosts = new Set();
  let cutOff = new AbortController();
  const { element, isOn } = createTierSwitch(context, "network", () => {
    allowedHosts.clear();
    if (!isOn()) {
      cutOff.abort(new ToolError("Network tools were switched off."));
      cutOff = new AbortController();
    }
    onChange?.();
  });

  return {
    element,
    isOn,
    allowedHosts,
    /**
     * Switching off also ends a request that is under way.
     * @param {RequestInfo | URL} url
     * @param {RequestInit} [init]
     */
    fetch(url, init) {
      if (!isOn()) throw new ToolError("Network tools are switched off.");
      return fetch(url, { ...init, signal: AbortSignal.any([cutOff.signal, ...(init?.signal ? [init.signal] : [])]) });
    },
  };
}
