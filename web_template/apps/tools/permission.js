/** When a call must be put to the person first, and what their answer makes of it. */

import { TabshipError } from "../../lib/errors.js";
import { checkCall } from "./tool.js";

/** @import { Call, Tool } from "./tool.js" */

/** @type {(call: Call, tool: Tool) => string[]} */
const hostsOf = ({ args }, { service }) => [
  ...(service?.origins ?? []),
  ...(service?.hostOf ? [service.hostOf(args)] : []),
];

/**
 * @param {Call} call
 * @param {Tool} tool
 * @param {Set<string>} allowedHosts Origins.
 */
export const needsPermission = (call, tool, allowedHosts) =>
  Boolean(tool.sideEffect) || hostsOf(call, tool).some((host) => !allowedHosts.has(host));

/**
 * @param {unknown} answer Only `true`, or the call with edited arguments, allows it.
 * @param {Call} call
 * @param {Tool} tool
 * @param {Set<string>} allowedHosts Gains the tool's, if it is allowed.
 * @returns {Call | null} The one to make.
 */
export function permittedCall(answer, call, tool, allowedHosts) {
  if (answer !== true && Object(answer).tool !== tool.id) return null;
  const checked = checkCall(answer === true ? call : answer, [tool]);
  if (!checked.call) throw new TabshipError("input", checked.problem);
  for (const host of hostsOf(checked.call, tool)) allowedHosts.add(host);
  return checked.call;
}
