/** The RAG judge and router, without a page. */

export { openStore } from "../retrieval/database.js";
export { splitPassages, splitSentences } from "../retrieval/passages.js";
export { LIMITS, routesOf, writeCorpus } from "./corpus.js";
export { readDocuments } from "./import-files.js";
export { DEFAULT_THRESHOLDS as JUDGE_THRESHOLDS, gate, judge, PRESETS } from "./judge.js";
export { Library, SCHEMA } from "./library.js";
export { DEFAULT_THRESHOLDS as ROUTER_THRESHOLDS, explore, route } from "./router.js";
export { PassageIndex } from "./search.js";
