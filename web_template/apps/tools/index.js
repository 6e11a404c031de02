/** The twelve built-in tools. Each also stands alone, in its own module. */

import { calculator } from "./calculator.js";
import { askUser, finish, sendMessage } from "./conversation.js";
import { dateMath } from "./dates.js";
import { memoryNotes, noteDelete, noteSave, noteSearch } from "./notes.js";
import { unitConvert } from "./units.js";
import { weather } from "./weather.js";
import { wikidataFact } from "./wikidata.js";
import { wikiLookup } from "./wikipedia.js";

export { ASK_USER, FINISH } from "./conversation.js";
export { declarationProblems } from "./declarations.js";
export { declaredTool } from "./declared.js";
export { memoryNotes } from "./notes.js";
export { checkCall, defineTool, ToolError } from "./tool.js";

/**
 * @typedef {object} LocalOptions
 * @property {{wikipedia?: string, wikidata?: string, forecast?: string, geocoding?: string}} [bases]
 * @property {import("./notes.js").NoteStore} [notes] By default, they last as long as the tools do.
 * @property {() => Date} [now]
 * @property {(question: string, signal?: AbortSignal) => Promise<string | null>} [ask]
 * @property {(message: {to: string, text: string}) => void} [onMessage]
 */

/** @param {LocalOptions & import("./request.js").NetworkOptions} [options] */
export function builtinTools({ bases = {}, notes = memoryNotes(), now, ask, onMessage, ...network } = {}) {
  return [
    wikiLookup({ base: bases.wikipedia, ...network }),
    wikidataFact({ base: bases.wikidata, ...network }),
    weather({ base: bases.forecast, geocodingBase: bases.geocoding, ...network }),
    calculator(),
    unitConvert(),
    dateMath({ now }),
    noteSearch(notes),
    noteSave(notes),
    noteDelete(notes),
    sendMessage({ onMessage }),
    askUser({ ask }),
    finish(),
  ];
}
