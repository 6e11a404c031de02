/** Writes one reply, and pauses after each run of the graph. */

import { areFinite, notFinite } from "../finite.js";
import { beforeStops, Detokenizer } from "./detokenizer.js";
import { ownLength, Rules } from "./generation-rules.js";
import { MAX_TOKENS_AHEAD } from "./lookahead.js";
import { createSampler } from "./sampling.js";
import { outlook } from "./schema.js";

/** @import { Settings } from "./options.js" */
/** @import { Reader } from "./reader.js" */
/** @import { Grammar } from "./schema.js" */
/** @import { Decode, Generation, Meta } from "./types.js" */

/**
 * @typedef {object} Writer
 * @property {Meta} meta
 * @property {Pick<Reader, "known" | "readOn">} reader
 * @property {(text: string) => number[]} encode
 * @property {Decode} decode
 */
/** @typedef {Omit<Generation, "firstTokenMs" | "tokensPerSecond">} Written */
/** @typedef {AsyncGenerator<string | null, Written, void>} Writing Each token's new text, or null while it reads. */

const DEFAULT_REPLY_TOKENS = 256;

/**
 * As in transformers' pipeline, a reply's text leaves out special tokens. An older export's stored answers hold them.
 * @type {(meta: Meta, token: string) => boolean}
 */
export const isUnwritten = (meta, token) => Boolean(meta.generation) && meta.special_tokens.includes(token);

/**
 * @param {Grammar} grammar
 * @param {Detokenizer} detokenizer
 * @param {Writer} writer
 * @returns {(id: number) => boolean}
 */
function allowedBy(grammar, detokenizer, { meta, encode, decode }) {
  // An unfinished character matches no fixed text, so the way to each is followed by its tokens.
  const split = (grammar.wideCharacters ?? []).map((text) => ({ text, tokens: detokenizer.fragments(encode(text)) }));
  return (id) => {
    if (split.some(({ text, tokens }) => detokenizer.begins(id, tokens) && outlook(grammar, detokenizer.text + text)))
      return true;
    if (meta.stop_ids.includes(id)) return outlook(grammar, detokenizer.text)?.missing === "";
    const text = detokenizer.with(id);
    return text !== detokenizer.text && outlook(grammar, text) !== null && !meta.special_tokens.includes(decode([id]));
  };
}

/**
 * @param {Writer} writer
 * @param {{ids: number[], lasting: number}} prompt
 * @param {Settings} settings
 * @returns {Writing}
 */
export async function* write(writer, prompt, settings) {
  const { meta, reader, decode } = writer;
  const { grammar } = settings;
  const [ids, detokenizer, { sample, nextDraws }] = [[...prompt.ids], new Detokenizer(decode), createSampler(settings)];
  const isAllowed = grammar ? allowedBy(grammar, detokenizer, writer) : undefined;
  const [promptTokens, cachedTokens] = [ids.length, reader.known(ids)];
  const maxTokens = settings.maxTokens ?? ownLength(meta, promptTokens) ?? DEFAULT_REPLY_TOKENS;
  const rules = new Rules(meta, prompt.ids, { ...settings, maxTokens });
  let shown = 0;

  const likelyPicks = () => ({
    ...settings,
    tokenCount: meta.token_count,
    minP: settings.cutoffs.min_p ?? 0,
    penalty: rules.penalty,
    seen: ids,
    draws: nextDraws(MAX_TOKENS_AHEAD),
    room: Math.max(rules.limit - ids.length, 1),
  });

  /** @param {string} text @param {Written["stop"]} stop */
  const written = (text, stop) => ({ text, stop, promptTokens, cachedTokens, tokens: ids.length - promptTokens });

  /** Constrained text is finished without the model if need be, so it is valid however the reply ends. */
  function finished(/** @type {Written["stop"]} */ stop) {
    if (grammar) return written(detokenizer.text + outlook(grammar, detokenizer.text)?.missing, stop);
    detokenizer.flush();
    return written(detokenizer.text, stop);
  }

  for (;;) {
    const logits = await reader.readOn(ids, prompt.lasting, likelyPicks);
    if (!logits) {
      yield null;
      continue;
    }
    if (!areFinite(logits)) throw notFinite("the next token");
    const id = sample(rules.scores(logits, ids), isAllowed);
    if (id === undefined) return finished("end");
    ids.push(id);
    if (meta.stop_ids.includes(id)) return finished("end");
    const token = decode([id]);
    if (!isUnwritten(meta, token)) detokenizer.add(id);
    else if (settings.stop.includes(token)) return finished("stop");
    const { length, isStopped } = beforeStops(detokenizer.text, settings.stop);
    if (isStopped) return written(detokenizer.text.slice(0, length), "stop");
    if (grammar && outlook(grammar, detokenizer.text)?.isClosed) return finished("end");
    if (!grammar && rules.completesStop(ids, decode)) return finished("stop");
    if (ids.length === rules.limit) return finished("length");
    yield detokenizer.text.slice(shown, length);
    shown = length;
  }
}
