/** Lists the ways in which this browser could load the site's chat models. */

import { hasFailed, pathOf, planChoices } from "../../../lib/site/choices.js";
import { openSite } from "../../../lib/site/index.js";
import { describe } from "../../../lib/tabship.js";
import { bestFirst } from "../sizes.js";

/** @import { LoadOptions } from "../../../lib/types.js" */
/** @import { Size } from "../sizes.js" */

/**
 * @param {URL} siteUrl
 * @param {Pick<LoadOptions, "engine" | "backend">} [wanted]
 * @returns {Promise<Size[]>}
 */
export async function listSizes(siteUrl, wanted) {
  const { models } = (await openSite(siteUrl)).index;
  /** @type {Size[]} */
  const sizes = [];
  for (const { name: model, variants } of models.filter(({ family }) => family === "chat")) {
    const site = await openSite(siteUrl, model);
    const { meta } = await describe(siteUrl, { model, variant: variants[0].precision });
    for (const { precision: variant } of variants) {
      // The backend that was asked for may be unable to run this variant.
      const { choices } = await planChoices(site, { ...wanted, variant }).catch(() => ({ choices: [] }));
      const offered = new Set([choices[0], choices.find(({ weights }) => weights === "packed")]);
      for (const choice of [...offered].filter((each) => each !== undefined)) {
        sizes.push({
          model,
          variant,
          weights: choice.weights,
          backend: choice.backend,
          failed: hasFailed(site, variant) || site.recordFault !== null,
          downloadBytes: choice.bytes,
          loadedBytes: pathOf(site, choice).held_bytes,
          bytesPerToken: meta.cache_values_per_token * (choice.compute === "fp16" ? 2 : 4),
          maxTokens: meta.max_seq_len,
        });
      }
    }
  }
  return bestFirst(sizes);
}
