/** Each case is a tokenizer, with texts to encode or locate, lists of ids to decode, and excerpts to take. */

import * as library from "@huggingface/tokenizers";
import { TabshipError } from "../../../web_template/lib/errors.js";
import { createTokenizer } from "../../../web_template/lib/tokenizer.js";
import { answerCases } from "./job.js";

await answerCases(({ definition, texts = [], ids = [], excerpts = [], located = [] }) => {
  const { encode, decode, excerpt, locate } = createTokenizer(library, definition);
  const orNull = (work) => (text) => {
    try {
      return work(text);
    } catch (error) {
      if (error instanceof TabshipError && error.code === "input") return null;
      throw error;
    }
  };
  const take = (asked) => {
    const { tokens, count } = excerpt(...asked);
    return [tokens, count()];
  };
  return {
    ids: texts.map(orNull(encode)),
    located: located.map(orNull(locate)),
    texts: ids.map(decode),
    excerpts: excerpts.map(take),
  };
});
