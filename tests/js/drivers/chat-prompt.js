/** Gives the tokens of each case, which is a template and the JSON of a state. */

import { Template } from "@huggingface/jinja";
import * as library from "@huggingface/tokenizers";
import { readCase } from "../../../web_template/lib/families/chat/conversation.js";
import { Prompter } from "../../../web_template/lib/families/chat/prompt.js";
import { parseJson } from "../../../web_template/lib/python-json.js";
import { createTokenizer } from "../../../web_template/lib/tokenizer.js";
import { answerCases, job } from "./job.js";

const tokenizer = createTokenizer(library, job.tokenizer);

await answerCases(([template, state]) => {
  const prompter = new Prompter({ ...job.meta, chat_template: template }, tokenizer, Template);
  return prompter.encode(readCase(parseJson(state)).conversation);
});
