/** The model families, by the name that a site gives. */

import * as agent from "./agent/index.js";
import * as chat from "./chat/index.js";
import * as classifier from "./classifier/index.js";
import * as decision from "./decision/index.js";
import * as embedder from "./embedder/index.js";

/** @import { Model } from "../model.js" */
/** @import { ProbeRule } from "../worker/probe.js" */
/** @import { FamilyContext } from "../types.js" */

/** @typedef {(model: Model, state: any, questions: any) => Promise<any>} Ask */

/**
 * @typedef {object} Family
 * @property {Ask} ask Puts one of the site's examples to a model, as a benchmark's call.
 * @property {(context: FamilyContext) => Promise<any>} create Gives the methods that a model of this family has.
 * @property {(meta: any) => ProbeRule} [probeRule] How its probe is judged, if not as logits.
 */

/** @type {Readonly<Record<string, Family>>} */
export const FAMILIES = Object.freeze({ agent, chat, classifier, decision, embedder });
