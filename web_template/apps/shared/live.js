/** The `Models` that an app's logic takes, made of loaded models. */

import { TabshipError } from "../../lib/errors.js";
import { unitVector } from "./unit-vector.js";

/** @import { Model } from "../../lib/tabship.js" */
/** @import { Models } from "./types.js" */

/**
 * @param {Model} decider
 * @param {Model} [embedder]
 * @param {string} [embedderId] Stored vectors are kept under it. By default, the embedder's name and variant.
 * @returns {Models}
 */
export function liveModels(decider, embedder, embedderId) {
  return {
    source: "live",
    embedderId: embedderId ?? (embedder ? `${embedder.info.name} ${embedder.info.variant}` : ""),
    async decide(state, questions) {
      const startedAt = performance.now();
      const { answers, usage } = await decider.decide(state, questions);
      return { answers, usage, source: "live", ms: performance.now() - startedAt };
    },
    async embed(texts) {
      if (!embedder) throw new TabshipError("input", "This needs an embedder. Pass one to liveModels().");
      return (await embedder.embedMany(texts)).map(({ embedding }) => unitVector(embedding));
    },
    tokensOf: (state, questions) => decider.sequences(state, questions),
  };
}
