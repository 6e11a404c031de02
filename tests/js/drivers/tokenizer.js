/** Encodes each case that is a string, and decodes each that is a list of ids. */

import * as library from "@huggingface/tokenizers";
import { createTokenizer } from "../../../web_template/lib/tokenizer.js";
import { answerCases, job } from "./job.js";

const tokenizer = createTokenizer(library, job.tokenizer, { cleanUpSpaces: job.cleanUpSpaces });

await answerCases((input) => (typeof input === "string" ? tokenizer.encode(input) : tokenizer.decode(input)));
