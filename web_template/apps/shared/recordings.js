/** Answers kept from the bundled models. Each lies under a hash of what was asked, so an edit finds none. */

import { dumps } from "../../lib/python-json.js";
import { allSettled } from "./all-settled.js";
import { unitVector } from "./unit-vector.js";

/** @import { Answer, Usage } from "../../lib/families/decision/answers.js" */
/** @import { Decided, Models } from "./types.js" */

/** @typedef {{answer: Answer, usage: Usage}} Reply To one question. */

/**
 * @typedef {object} Recordings
 * @property {string} format
 * @property {number} version
 * @property {Record<string, Reply>} answers
 * @property {Record<string, string>} vectors Base64 of little-endian fp32.
 */

/**
 * Answers one question or embeds one text. State and question come as the JSON that the model reads.
 * @typedef {object} Replier
 * @property {(stateJson: string, questionJson: string) => Promise<Reply>} decide
 * @property {(text: string) => Promise<string>} embed
 */

export const RECORDINGS = Object.freeze({ format: "tabship-recordings", version: 1 });

const KEY_BYTES = 12;

/** Ends a playback. It is no TabshipError, so that an app which handles those lets it through. */
export class NotRecorded extends Error {}

/** @param {string[]} texts */
async function keyOf(...texts) {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(JSON.stringify(texts)));
  return btoa(String.fromCharCode(...new Uint8Array(digest, 0, KEY_BYTES)));
}

/**
 * @param {Replier} replier
 * @param {Recordings} recordings Gains every reply.
 * @returns {Replier}
 */
export function recording(replier, { answers, vectors }) {
  return {
    decide: async (...asked) => (answers[await keyOf(...asked)] ??= await replier.decide(...asked)),
    embed: async (text) => (vectors[await keyOf(text)] ??= await replier.embed(text)),
  };
}

/**
 * @param {Recordings} recordings
 * @returns {Replier}
 */
export function replaying(recordings) {
  const missing = () => Promise.reject(new NotRecorded("That was not recorded, so it needs the model."));
  return recording({ decide: missing, embed: missing }, recordings);
}

/**
 * @param {Replier} replier
 * @param {string} embedderId
 * @returns {Models}
 */
export function modelsOver(replier, embedderId) {
  return {
    source: "recorded",
    embedderId,
    async decide(state, questions) {
      const asked = [...(questions instanceof Map ? questions : Object.entries(questions))];
      const replies = await allSettled(asked.map(([, question]) => replier.decide(dumps(state), dumps(question))));
      return merged(asked.map(([id], at) => [id, structuredClone(replies[at])]));
    },
    async embed(texts) {
      return (await allSettled(texts.map((text) => replier.embed(text)))).map((encoded) => {
        const bytes = Uint8Array.from(atob(encoded), (byte) => byte.charCodeAt(0));
        return unitVector(new Float32Array(bytes.buffer));
      });
    },
    tokensOf: async () => null,
  };
}

/**
 * What one call with all the questions would have given.
 * @param {[id: string, reply: Reply][]} replies
 * @returns {Decided}
 */
function merged(replies) {
  const usages = replies.map(([, { usage }]) => usage);
  const cut = replies.filter(([, { usage }]) => usage.truncated).map(([id]) => id);
  const collapsed = replies.flatMap(([id, { usage }]) => Object.values(usage.options ?? {}).map((all) => [id, all]));
  const usage = {
    input_tokens: usages.reduce((sum, { input_tokens }) => sum + input_tokens, 0),
    output_tokens: 0,
    state_tokens: usages[0]?.state_tokens,
    state_tokens_dropped: Math.max(0, ...usages.map((each) => each.state_tokens_dropped ?? 0)),
    truncated: cut.length > 0,
    truncated_questions: cut,
    ...(collapsed.length > 0 && { options: Object.fromEntries(collapsed) }),
  };
  const answers = Object.fromEntries(replies.map(([id, { answer }]) => [id, answer]));
  return { answers, usage, source: "recorded", ms: 0 };
}
