/** Models that answer as a test tells them to, and a memory to try them on. */

import { Memory } from "../../../web_template/apps/memory/index.js";
import { transientStore } from "../../../web_template/apps/retrieval/store.js";
import { scriptedModels } from "./scripted-models.js";

const choice = (probabilities) => ({ type: "choice", probabilities });

export const kind = (p) => ({
  answers: { kind: choice({ report: 0, question: 0, proposal: 0, command: 0, ...p }) },
});

/** Four answers whose signals are all `stale`, but for those named. */
export function pair(stale, { outdated = stale, after = stale, correct = 1 - stale, relation } = {}) {
  const rest = { unrelated: 0, confirms: 0, replaces: 0, contradicts: 0, minor_change: 0 };
  return {
    answers: {
      outdated: { type: "noul", noul: outdated },
      after: choice({ unaffected: 1 - after, still_correct: 0, outdated: after }),
      still_correct: { type: "noul", noul: correct },
      relation: choice({ ...rest, ...(relation ?? { replaces: stale, unrelated: 1 - stale }) }),
    },
  };
}

const SUBJECTS = ["lunch", "parking", "lift"];
const PAIRS = {
  moved: pair(0.8),
  ended: pair(0.9, { relation: { contradicts: 0.9, unrelated: 0.1 } }),
  perhaps: pair(0.48),
  still: pair(0.1, { relation: { confirms: 0.9, replaces: 0.1 } }),
};

const KINDS = {
  "?": kind({ question: 0.7, report: 0.3 }),
  "what if": kind({ proposal: 0.7, report: 0.3 }),
  forget: kind({ command: 0.7, report: 0.3 }),
};

/** Texts are alike if they share a subject. An event's words choose its answers. */
export function wordModels() {
  function script(id, _, { event }) {
    const [table, otherwise] = id === "kind" ? [KINDS, kind({ report: 0.8, command: 0.2 })] : [PAIRS, pair(0.1)];
    const { answers } = Object.entries(table).find(([word]) => event.includes(word))?.[1] ?? otherwise;
    return answers[id].noul ?? answers[id].probabilities;
  }
  return scriptedModels(script, (text) => SUBJECTS.map((word) => Number(text.includes(word))));
}

export async function memoryOf(...facts) {
  const [store, models, clock] = [transientStore(), wordModels(), { now: 1000 }];
  const memory = new Memory({ store, now: () => clock.now });
  const stored = await memory.remember(facts.map((fact) => (typeof fact === "string" ? { text: fact } : fact)));
  const tell = (text, more) => memory.observe({ text, ...more }, models);
  return { memory, store, models, clock, tell, ids: stored.map(({ id }) => id) };
}

/** Each fact as "text: status", with its successor's text after an arrow. */
export async function summary(memory) {
  const { facts } = await memory.read();
  return Array.from(facts.values(), ({ text, status, successorId }) =>
    successorId ? `${text}: ${status} -> ${facts.get(successorId).text}` : `${text}: ${status}`,
  );
}
