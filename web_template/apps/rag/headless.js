/** What bundling asks of this app. */

import { requireAtMost } from "./corpus.js";
import starter from "./data/corpus.json" with { type: "json" };
import { examplesFor, isRecordable, MOST_EXAMPLES } from "./examples.js";
import { readDocuments } from "./import-files.js";
import { judge, PRESETS } from "./judge.js";
import { Library } from "./library.js";
import { explore } from "./router.js";

/** @import { Models, UserFile } from "../shared/types.js" */
/** @import { Corpus } from "./corpus.js" */
/** @import { Preset } from "./judge.js" */

/** @param {UserFile[]} files They take the place of the built-in documents. */
export function prepare(files) {
  const corpus = readDocuments(files.length > 0 ? files : [{ name: "corpus.json", text: JSON.stringify(starter) }]);
  requireAtMost(corpus.examples.length, MOST_EXAMPLES, "examples", "List the others as labelled claims or questions.");
  return { content: { ...corpus, examples: examplesFor(corpus) } };
}

/**
 * @param {Corpus} content
 * @param {Models} models
 */
export async function record(content, models) {
  const library = new Library(content);
  for (const example of content.examples.filter((each) => isRecordable(each, library))) {
    const index = await library.index(models, example);
    if (example.question) await explore(example.question, library.routes, index, models);
    for (const preset of /** @type {Preset[]} */ (Object.keys(PRESETS))) {
      if (example.claim) await judge(example.claim, index, models, { preset });
    }
  }
}
