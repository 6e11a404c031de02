/** Finds what a step would leave out of the goal, since a tool gives a sure answer to a fragment too. */

import { ASK_USER, FINISH } from "../tools/conversation.js";
import { spellTerms, termsOf, termsUsedBy, without } from "../tools/terms.js";
import { splitRequests } from "./requests.js";

/** @import { Tool } from "../tools/tool.js" */
/** @import { Call, Done } from "./types.js" */

const CALCULATED_KINDS = ["arithmetic", "quantity", "unit", "duration"];

/**
 * A step answers for the request that it serves and for those before it. Finishing answers for them all.
 * @param {Call} call
 * @param {Tool[]} tools
 * @param {string[]} said The goal, and whatever the person has said since.
 * @param {Done[]} history
 * @returns {string} The terms, listed. Empty if there are none.
 */
export function unusedBy(call, tools, said, history) {
  if (call.tool === ASK_USER) return "";
  const toolOf = (/** @type {Call} */ { tool }) => tools.find(({ id }) => id === tool);
  const requests = said.flatMap(splitRequests);
  const terms = requests.flatMap((request, place) => termsOf(request).map((term) => ({ ...term, place })));
  const done = history.filter(({ call, result }) => !result.failed && call.tool !== ASK_USER);
  const usedBefore = done.flatMap(({ call }) => termsUsedBy(call, toolOf(call)));
  const calculates = toolOf(call)?.slots.some(({ kinds }) => kinds?.some((kind) => CALCULATED_KINDS.includes(kind)));
  const wanted = terms.filter(({ matters }) => matters === "always" || (calculates && matters !== "never"));
  const open = without(wanted, usedBefore);
  if (call.tool === FINISH) {
    // A reply may come in the unit that was asked for.
    const replied = done.flatMap(({ result }) => termsOf(result.text)).filter(({ kind }) => kind === "unit");
    return spellTerms(without(open, replied));
  }
  const left = without(open, termsUsedBy(call, toolOf(call)));
  const served = Math.max(
    0,
    ...open.filter((term) => !left.includes(term)).map(({ place }) => place),
    ...Object.values(call.args).map((value) => requests.findIndex((request) => request.includes(value))),
  );
  /** @param {(typeof left)[number]} term An earlier request without a number has no sum for a word to belong to. */
  const counts = ({ place, matters }) =>
    place === served || (place < served && (matters === "always" || /\d/.test(requests[place])));
  return spellTerms(left.filter(counts));
}
