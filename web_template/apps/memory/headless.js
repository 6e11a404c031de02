/** At bundle time: the facts that a visitor starts with, and the answers that their examples will need. */

import { TabshipError } from "../../lib/errors.js";
import { transientStore } from "../retrieval/store.js";
import { allSettled } from "../shared/all-settled.js";
import { isArchive, readArchive } from "./archive.js";
import builtIn from "./data/starter.json" with { type: "json" };
import { mostSimilar, readKind, readPair, similarities } from "./event-questions.js";
import { isOnTopic, stands } from "./lifecycle.js";
import { DEFAULT_THRESHOLDS, screen, weigh } from "./policy.js";
import { checkedFacts } from "./records.js";
import { parseFile, readStarter } from "./starter.js";

/** @import { Models, UserFile } from "../shared/types.js" */
/** @import { Starter } from "./starter.js" */

/** The recordings hold a vector for each, which every visitor downloads. */
const MOST_FACTS = 1000;
const MOST_EXAMPLES = 12;

/**
 * Of an exported memory only the standing facts are taken, since its history is not for every visitor to read.
 * @param {UserFile} file
 */
function read(file) {
  const parsed = parseFile(file);
  const facts = isArchive(parsed) ? [...readArchive(parsed, file.name).facts.values()].filter(stands) : parsed;
  return readStarter(facts, file.name);
}

/**
 * @param {UserFile[]} files
 * @returns {{content: Starter}}
 */
export function prepare(files) {
  const [given, defaults] = [files.map(read), readStarter(builtIn, "The built-in examples")];
  const own = checkedFacts(given.flatMap(({ facts }) => facts));
  const events = given.flatMap(({ events }) => events).map((event) => ({ ...event, text: event.text.trim() }));
  const queries = given.flatMap(({ queries }) => queries).map((query) => query.trim());
  const cases = given.flatMap(({ cases }) => cases);
  if (own.length > MOST_FACTS || Math.max(events.length, queries.length) > MOST_EXAMPLES) {
    const limits = `${MOST_FACTS} facts, ${MOST_EXAMPLES} example events and ${MOST_EXAMPLES} queries`;
    const found = `${own.length}, ${events.length} and ${queries.length}`;
    throw new TabshipError("input", `A site takes up to ${limits}. The files hold ${found}.`);
  }
  // The built-in examples are about the built-in facts, and the page needs something to play back.
  const examples = own.length > 0 ? { events: [restated(own[0])], queries: [] } : defaults;
  return {
    content: {
      facts: own.length > 0 ? own : defaults.facts,
      events: events.length > 0 ? events : examples.events,
      queries: queries.length > 0 ? queries : examples.queries,
      cases: (cases.length > 0 ? cases : defaults.cases).map((row, i) => ({ id: `case-${i + 1}`, ...row })),
    },
  };
}

/** @param {Starter["facts"][number]} fact */
const restated = ({ text, topic }) => ({ title: "The first fact again", text, source: "chat", topic, remember: false });

/**
 * Examples may be sent in any order and more than once, so each is also put to the facts that the others store.
 * @param {Starter} content
 * @param {Models} models
 */
export async function record({ facts, events, queries }, models) {
  const store = transientStore();
  /**
   * @param {Starter["events"][number]} event
   * @param {{text: string, source: string, topic: string | null}[]} among
   */
  async function verdicts(event, among) {
    const onTopic = among.filter((fact) => isOnTopic(event, fact));
    const near = await mostSimilar(event.text, onTopic, DEFAULT_THRESHOLDS.similarity, models, store);
    return allSettled(near.map(async ({ fact }) => weigh(await readPair(models, fact, event)).verdict));
  }

  /** @param {Starter["events"][number]} event */
  async function isStored(event) {
    const isReport = screen(await readKind(models, event)).verdict === "report";
    const supersedes = (await verdicts(event, facts)).includes("superseded");
    return isReport && (supersedes || event.remember);
  }

  const stored = await allSettled(events.map(isStored));
  const successors = events.filter((_, at) => stored[at]);
  await allSettled(events.map((event) => verdicts(event, successors)));
  await allSettled(queries.map((query) => similarities(query, [...facts, ...events], models, store)));
}
