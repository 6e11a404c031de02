/** Gives what the page makes of each case: a model's meta, a prompt's ids, the logits after each token, and options. */

import * as library from "@huggingface/tokenizers";
import { write } from "../../../web_template/lib/families/chat/decode-loop.js";
import { Rules } from "../../../web_template/lib/families/chat/generation-rules.js";
import { readSettings } from "../../../web_template/lib/families/chat/options.js";
import { oddsOf } from "../../../web_template/lib/families/chat/sampling.js";
import { streamReply } from "../../../web_template/lib/families/chat/stream.js";
import { trace } from "../../../web_template/lib/families/chat/trace.js";
import { createTokenizer } from "../../../web_template/lib/tokenizer.js";
import { answerCases, job } from "./job.js";

const { encode, decode } = createTokenizer(library, job.tokenizer);

await answerCases(async ({ meta, ids, logits, options }) => {
  const read = async (all) => Float32Array.from(logits[all.length - ids.length] ?? logits[0]);
  const writer = { meta, encode, decode, reader: { known: () => 0, read, readOn: read } };
  const [prompt, settings] = [{ ids, lasting: 0 }, readSettings(options, meta.generation)];
  const writing = write(writer, prompt, settings);
  const step = () => writing.next();
  const { text, stop, promptTokens, tokens } = await streamReply(step, step, {});
  const odds = oddsOf(new Rules(meta, ids, { maxTokens: 9 }).scores(await read(ids), ids), settings);
  return {
    generated: { text, stop, usage: { input_tokens: promptTokens, output_tokens: tokens } },
    traced: (await trace(writer, prompt, settings.maxTokens, null)).result,
    odds: odds.map(({ id, p }) => [id, p]),
  };
});
