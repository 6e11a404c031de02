/** The worker's side of the model families, by the name that a site gives. */

import * as agent from "./agent/index.js";
import * as chat from "./chat/index.js";
import * as classifier from "./classifier/index.js";
import * as decision from "./decision/index.js";
import * as embedder from "./embedder/index.js";
import * as extractor from "./extractor/index.js";
import * as tagger from "./tagger/index.js";

/** @import { ProbeRule } from "../worker/probe.js" */
/** @import { Create } from "../types.js" */

/**
 * @typedef {object} Family
 * @property {Create} create
 * @property {(meta: any) => ProbeRule} [probeRule] How its probe is judged, if not as logits.
 */

/** @type {Readonly<Record<string, Family>>} */
export const FAMILIES = Object.freeze({ agent, chat, classifier, decision, embedder, extractor, tagger });
