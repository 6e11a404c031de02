/** The memory app's logic, for a page of your own. It needs no DOM, and takes its models as an argument. */

import { openStore } from "../retrieval/database.js";
import { SCHEMA } from "./ledger.js";

export { readArchive } from "./archive.js";
export { keptFindings } from "./event-questions.js";
export { actionsFor } from "./lifecycle.js";
export { Memory, waitingEvents } from "./memory.js";
export { DEFAULT_THRESHOLDS, KIND_QUESTIONS, PAIR_QUESTIONS, screen, weigh } from "./policy.js";
export { revise } from "./rethreshold.js";

/**
 * A store in IndexedDB, for `new Memory({store})`.
 * @param {string} name
 */
export const openMemoryStore = (name) => openStore(name, SCHEMA);
