/** The tagger family: `transformers` token classifiers. */

import { optionReader, refusal } from "../arguments.js";
import { softmax } from "../decision/probability.js";
import { notFinite } from "../finite.js";
import { createTokenTask } from "../text/token-task.js";
import { inUnits, readWholeText, unitsOf } from "../text/windows.js";
import { entitiesIn, STRATEGIES } from "./entities.js";

/** @import { Create } from "../../types.js" */
/** @import { TextMeta } from "../text/meta.js" */
/** @import { Read } from "../text/token-task.js" */
/** @import { Strategy, Token } from "./entities.js" */
/** @import { TaggerModel } from "./model.js" */

/** @typedef {TextMeta & {labels: string[], unknown_id: number | null}} Meta */

/** @param {unknown} options */
function readStrategy(options) {
  const name = optionReader(options, ["aggregationStrategy"])("aggregationStrategy") ?? "simple";
  if (typeof name === "string" && STRATEGIES.includes(name)) return /** @type {Strategy} */ (name);
  throw refusal("aggregationStrategy", name, `choose from ${STRATEGIES.join(", ")}`);
}

/** @type {Create<TaggerModel>} */
export async function create(context) {
  /** @type {Meta} */
  const meta = context.meta;
  const task = await createTokenTask(context, (text) => [readWholeText(text, "The text")]);
  const { tokenizer } = task;

  /**
   * @param {Read} read
   * @param {Strategy} strategy
   */
  function entitiesOf({ texts: [text], windows }, strategy) {
    const units = unitsOf(text);
    /** @type {(start: number, end: number) => string} */
    const between = (start, end) => text.slice(units[start], units[end]);
    const tokens = windows.map(({ located, logits, at, first }) =>
      located.map(({ id, start, end }, i) => {
        const isKnown = id !== meta.unknown_id;
        const word = isKnown ? tokenizer.tokenOf(id) : between(start, end);
        // The pipeline's own two guesses at where a word goes on.
        const goesOn = tokenizer.marksSubwords
          ? [...word].length !== end - start
          : start > 0 && !between(start - 1, start + 1).includes(" ");
        const probabilities = softmax(logits[at + i]);
        return { probabilities, word, start, end, index: at + first + i, isSubword: isKnown && goesOn };
      }),
    );
    return entitiesIn(tokens, strategy, meta.labels, tokenizer.join);
  }

  return {
    ...task.methods,

    async entitiesIn(text, options) {
      const strategy = readStrategy(options);
      const read = await task.read(text);
      if (!read.isFinite) throw notFinite("this text");
      const units = unitsOf(read.texts[0]);
      return { entities: entitiesOf(read, strategy).map((entity) => inUnits(entity, units)), usage: read.usage };
    },

    /** `tag`, with a decision for each token, and offsets in code points. The result is null if a logit is not finite. */
    async trace(text, _questions, options) {
      optionReader(options, []);
      const read = await task.read(text);
      const decisions = read.windows.flatMap(({ located, logits, at }, window) =>
        located.map(({ id, start, end }, i) => ({
          name: `token ${i + 1}${window > 0 ? ` of window ${window + 1}` : ""}`,
          tokens: [id],
          logits: logits[at + i],
          probabilities: softmax(logits[at + i]),
          extras: {},
          offsets: [window, start, end],
        })),
      );
      return { result: read.isFinite ? { entities: entitiesOf(read, "simple"), usage: read.usage } : null, decisions };
    },

    /** The tokens of each of `trace`'s decisions, without running the graph. */
    async tokenIds(text, _questions, options) {
      optionReader(options, []);
      return task.windowsOf(text).flatMap(({ located }) => located.map(({ id }) => [id]));
    },
  };
}
