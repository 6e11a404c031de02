/** A memory over a store. Any number of tabs may share one: each change is made under the store's lock. */

import { TabshipError } from "../../lib/errors.js";
import { keepingOnly } from "../retrieval/embeddings.js";
import { transientStore } from "../retrieval/store.js";
import { readArchive, writeArchive } from "./archive.js";
import { examiner, keptFindings, mostSimilar, unjudgedFacts } from "./event-questions.js";
import { bringBack } from "./forgetting.js";
import { commit, Draft, recover, replaceAll, stateOf, storedTexts } from "./ledger.js";
import { act, expire, rule } from "./ledger-rows.js";
import { DEFAULT_THRESHOLDS } from "./policy.js";
import { rank } from "./ranking.js";
import { checkedFacts, MOST_FACTS, newEvent } from "./records.js";
import { applyRevision, revise } from "./rethreshold.js";

/** @import { Store } from "../retrieval/store.js" */
/** @import { Models } from "../shared/types.js" */
/** @import { Action } from "./lifecycle.js" */
/** @import { Thresholds } from "./policy.js" */
/** @import { RecallOptions } from "./ranking.js" */
/** @import { NewEvent, NewFact, State } from "./types.js" */

/** Dispatches `change` after it has written anything. */
export class Memory extends EventTarget {
  /** @type {Thresholds} For verdicts from now on. `rejudge` applies them to earlier ones. */
  thresholds;
  #store;
  #vectors;
  #now;

  /** @param {{store?: Store, thresholds?: Partial<Thresholds>, now?: () => number}} [options] */
  constructor({ store = transientStore(), thresholds, now = Date.now } = {}) {
    super();
    this.thresholds = { ...DEFAULT_THRESHOLDS, ...thresholds };
    this.#store = store;
    this.#vectors = keepingOnly(store, () => storedTexts(store));
    this.#now = now;
  }

  /** Like every call, it first finishes interrupted changes and expires what is due. */
  read() {
    return this.#transact(({ state }) => state);
  }

  /**
   * Stores facts as they are, with no judgement.
   * @param {NewFact[]} facts
   * @param {{onlyIfNew?: boolean}} [options] `onlyIfNew` stores them only in a memory that was never used.
   */
  remember(facts, { onlyIfNew = false } = {}) {
    return this.#transact((draft) => {
      if (onlyIfNew && draft.state.ledger.length > 0) return [];
      if (draft.state.facts.size + facts.length > MOST_FACTS) {
        throw new TabshipError("input", `A memory takes up to ${MOST_FACTS} facts, so none of these was added.`);
      }
      const first = draft.nextTime();
      return checkedFacts(facts).map((fact, i) =>
        draft.create(
          { id: crypto.randomUUID(), ...fact, createdAt: first + i, predecessorId: null },
          { actor: "person", verdict: "remembered", reason: "Stored as given." },
        ),
      );
    });
  }

  /**
   * Keeps an event without judging it. It waits for `judge`, `catchUp`, or a `recall` that it bears on.
   * @param {NewEvent} event
   */
  log(event) {
    return this.#transact((draft) => draft.saveEvent(newEvent(event, draft.nextTime())));
  }

  /**
   * @param {NewEvent} event
   * @param {Models} models
   */
  async observe(event, models) {
    return this.judge((await this.log(event)).id, models);
  }

  /**
   * Judges a waiting event, and gives all that is known of it.
   * @param {string} eventId
   * @param {Models} models
   */
  async judge(eventId, models) {
    await this.#judge(eventId, models);
    const state = await this.read();
    const event = state.events.get(eventId);
    if (!event) throw new TabshipError("input", `There is no event with the id "${eventId}".`);
    return keptFindings(state, event);
  }

  /**
   * Judges every waiting event, the oldest first.
   * @param {Models} models
   */
  async catchUp(models) {
    for (;;) {
      const [oldest] = waitingEvents(await this.read());
      if (!oldest) return;
      await this.#judge(oldest.id, models);
    }
  }

  /**
   * What `observe` would find. No fact, event or row is written.
   * @param {NewEvent} given
   * @param {Models} models
   */
  async preview(given, models) {
    const { state, ts } = await this.#transact((draft) => ({ state: draft.state, ts: draft.nextTime() }));
    const event = newEvent(given, ts);
    const examine = examiner(models, this.#vectors, this.thresholds);
    return examine(event, unjudgedFacts(state, event), { keepText: false });
  }

  /**
   * The facts that best answer a query. Waiting events are first judged against those, so none is returned stale.
   * @param {string} query
   * @param {Models} models
   * @param {RecallOptions} [options]
   */
  async recall(query, models, options) {
    for (;;) {
      const state = await this.read();
      const hits = await rank(query, [...state.facts.values()], models, this.#vectors, options);
      const ids = new Set(hits.map(({ fact }) => fact.id));
      const event = await this.#firstBearingOn(ids, state, models);
      // A fact may have been forgotten while the query was embedded.
      const { facts } = await this.read();
      if (!event) return hits.filter(({ fact }) => facts.get(fact.id)?.text);
      await this.#judge(event.id, models, event.remember ? undefined : ids);
    }
  }

  /**
   * @param {string} factId
   * @param {Action} action
   * @param {{eventId?: string}} [options] With `stale`, the event whose text takes the fact's place.
   * @returns With `forget`, what `bringBack` needs.
   */
  act(factId, action, { eventId } = {}) {
    return this.#transact((draft) => act(draft, factId, action, eventId));
  }

  /** @param {import("./forgetting.js").Forgotten} forgotten */
  bringBack(forgotten) {
    return this.#transact((draft) => bringBack(draft, forgotten));
  }

  /** Brings the facts into line with the present thresholds, from kept answers alone. Gives what changed. */
  rejudge() {
    return this.#transact((draft) => {
      const revision = revise(draft.state, this.thresholds);
      applyRevision(draft, revision);
      return revision;
    });
  }

  async export() {
    return writeArchive(await this.read(), this.#now());
  }

  /**
   * Replaces everything. An archive with any fault changes nothing.
   * @param {unknown} archive Parsed JSON.
   * @param {string} [name]
   */
  async import(archive, name = "The archive") {
    await this.#replace(readArchive(archive, name), "imported", `${name} was imported.`);
  }

  erase() {
    return this.#replace(stateOf([], [], []), "erased", "Everything was erased.");
  }

  /**
   * @param {State} state
   * @param {string} verdict
   * @param {string} reason
   */
  async #replace(state, verdict, reason) {
    new Draft(state, this.#now()).note({ actor: "person", verdict, reason });
    await this.#store.exclusively(() => replaceAll(this.#store, state));
    this.dispatchEvent(new Event("change"));
  }

  /**
   * The model is asked outside the lock, so that a slow tab holds up no other. If the facts in question have changed
   * by the time it has answered, it looks again.
   * @param {string} eventId
   * @param {Models} models
   * @param {Set<string>} [only] The ids of the facts to consider.
   */
  async #judge(eventId, models, only) {
    const limits = { ...this.thresholds };
    const examine = examiner(models, this.#vectors, limits);
    /** @param {State} state */
    function caseIn(state) {
      const event = state.events.get(eventId);
      if (!event?.pending) return null;
      const facts = unjudgedFacts(state, event).filter(({ id }) => only?.has(id) ?? true);
      return { event, facts, key: JSON.stringify([event, facts.map(({ id }) => id)]) };
    }
    let open = caseIn(await this.read());
    while (open) {
      const { event, facts, key } = open;
      const findings = await examine(event, facts);
      open = await this.#transact((draft) => {
        const current = caseIn(draft.state);
        if (current?.key !== key) return current;
        rule(draft, findings, limits, !only);
        return null;
      });
    }
  }

  /**
   * @param {Set<string>} ids
   * @param {State} state
   * @param {Models} models
   */
  async #firstBearingOn(ids, state, models) {
    for (const event of waitingEvents(state)) {
      if (event.remember) return event;
      const facts = unjudgedFacts(state, event).filter(({ id }) => ids.has(id));
      const near = await mostSimilar(event.text, facts, this.thresholds.similarity, models, this.#vectors);
      if (near.length > 0) return event;
    }
    return null;
  }

  /**
   * @template T
   * @param {(draft: Draft) => T} plan If it throws, nothing of it is written.
   * @returns {Promise<T>}
   */
  #transact(plan) {
    return this.#store.exclusively(async () => {
      const { state, unfinished } = await recover(this.#store);
      const draft = new Draft(state, this.#now());
      expire(draft);
      const result = plan(draft);
      await commit(this.#store, draft);
      if (unfinished.length + draft.rows.length + draft.events.size > 0) this.dispatchEvent(new Event("change"));
      return result;
    });
  }
}

/** @param {State} state */
export const waitingEvents = ({ events }) => [...events.values()].filter(({ pending }) => pending);
