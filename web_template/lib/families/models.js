/** The page's side of the model families: the class of each, by the name that a site gives. */

import { TabshipError } from "../errors.js";
import { Model } from "../model.js";
import { AgentModel } from "./agent/model.js";
import { ChatModel } from "./chat/model.js";
import { ClassifierModel } from "./classifier/model.js";
import { DecisionModel } from "./decision/model.js";
import { EmbedderModel } from "./embedder/model.js";
import { ExtractorModel } from "./extractor/model.js";
import { TaggerModel } from "./tagger/model.js";

/** @typedef {DecisionModel & ClassifierModel & EmbedderModel & TaggerModel & ExtractorModel & AgentModel & ChatModel} AnyModel */
/** @typedef {(model: any, state: any, questions: any) => Promise<any>} Ask Puts a site's example, for a benchmark. */

/** @type {Readonly<Record<string, typeof Model & {ask: Ask}>>} */
export const MODELS = Object.freeze({
  agent: AgentModel,
  chat: ChatModel,
  classifier: ClassifierModel,
  decision: DecisionModel,
  embedder: EmbedderModel,
  extractor: ExtractorModel,
  tagger: TaggerModel,
});

// A family is known only once a site is read, so every model has every method, and refuses those of other families.
for (const name of Object.values(MODELS).flatMap(({ prototype }) => Object.getOwnPropertyNames(prototype))) {
  if (name in Model.prototype) continue;
  /** @this {Model} */
  async function refuse() {
    throw new TabshipError("input", `This is a model of the ${this.info.family} family, which has no ${name}().`);
  }
  Object.defineProperty(Model.prototype, name, { value: refuse, writable: true, configurable: true });
}
