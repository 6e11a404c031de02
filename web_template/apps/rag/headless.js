/** What bundling asks of this app. */

import { allSettled } from "../shared/all-settled.js";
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
  const presets = /** @type {Preset[]} */ (Object.keys(PRESETS));
  /** @param {Corpus["examples"][number]} example */
  async function play(example) {
    const [{ question, claim }, index] = [example, await library.index(models, example)];
    if (question) await explore(question, library.routes, index, models);
    if (claim) await allSettled(presets.map((preset) => judge(claim, index, models, { preset })));
  }
  await allSettled(content.examples.filter((each) => isRecordable(each, library)).map(play));
}
