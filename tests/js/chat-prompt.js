/** Gives the tokens of each case, which is a template and messages. */

import { Template } from "@huggingface/jinja";
import * as library from "@huggingface/tokenizers";
import { Prompter } from "../../web_template/lib/families/chat/prompt.js";
import { createTokenizer } from "../../web_template/lib/tokenizer.js";
import { answerCases, job } from "./driver.js";

const tokenizer = createTokenizer(library, job.tokenizer);

await answerCases(([template, messages]) => new Prompter(job.meta, tokenizer, new Template(template)).encode(messages));
