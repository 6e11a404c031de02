/** Figures that only some rows can have a part in, such as those that name their evidence. */

import { share } from "../../shared/evaluation/metrics.js";

/** @import { Judgement } from "../../shared/types.js" */

/**
 * How often each field is true, where it is not null. A field that is null throughout gives no figure.
 * @param {Judgement[]} judgements
 * @param {Record<string, string>} labels By field.
 * @returns {[label: string, value: string][]}
 */
export const knownShares = (judgements, labels) =>
  Object.entries(labels).flatMap(([field, label]) => {
    const known = judgements.filter((judgement) => judgement[field] !== null);
    return known.length > 0 ? [[label, share(known, (judgement) => judgement[field])]] : [];
  });
