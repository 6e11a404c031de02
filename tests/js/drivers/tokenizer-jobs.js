/** Each case is a tokenizer, with texts to encode, lists of ids to decode, and excerpts to take. */

import * as library from "@huggingface/tokenizers";
import { TabshipError } from "../../../web_template/lib/errors.js";
import { createTokenizer } from "../../../web_template/lib/tokenizer.js";
import { answerCases } from "./job.js";

await answerCases(({ definition, texts = [], ids = [], excerpts = [] }) => {
  const { encode, decode, excerpt } = createTokenizer(library, definition);
  const encodeOrNull = (text) => {
    try {
      return encode(text);
    } catch (error) {
      if (error instanceof TabshipError && error.code === "input") return null;
      throw error;
    }
  };
  const take = (asked) => {
    const { tokens, count } = excerpt(...asked);
    return [tokens, count()];
  };
  return { ids: texts.map(encodeOrNull), texts: ids.map(decode), excerpts: excerpts.map(take) };
});
