/** The model families, by the name that a site gives. */

import * as agent from "./agent/index.js";
import * as decision from "./decision/index.js";

/** @import { FamilyContext } from "../types.js" */

/** @type {Readonly<Record<string, {create: (context: FamilyContext) => Promise<any>}>>} */
export const FAMILIES = Object.freeze({ agent, decision });
