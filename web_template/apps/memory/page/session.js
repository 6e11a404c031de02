/** The page's memory and its latest state, kept in step with other tabs and with the clock. */

import { Memory, openMemoryStore } from "../index.js";
import { expiryOf, isOpen } from "../lifecycle.js";

/** @import { AppContext } from "../../shared/types.js" */
/** @import { Starter } from "../starter.js" */
/** @import { State } from "../types.js" */

/** @typedef {Awaited<ReturnType<typeof openSession>>} Session */

const LONGEST_WAIT_MS = 60 * 60 * 1000;

/** @param {AppContext} context */
export async function openSession(context) {
  /** @type {Starter} */
  const starter = context.content;
  const store = await openMemoryStore(context.storageKey);
  const memory = new Memory({ store });
  await memory.remember(starter.facts, { onlyIfNew: true });

  /** @type {((state: State) => void)[]} */
  const listeners = [];
  const session = {
    context,
    starter,
    memory,
    isLasting: store.lasting,
    state: await memory.read(),
    /** @param {(state: State) => void} listener Is called at once, and after every change. */
    watch(listener) {
      listeners.push(listener);
      listener(session.state);
    },
    async refresh() {
      const state = await memory.read();
      const isSame = markOf(state) === markOf(session.state);
      session.state = state;
      if (!isSame) for (const listener of listeners) listener(state);
      awaitNextExpiry();
    },
  };

  const refresh = context.guard(session.refresh);
  let timer = 0;
  function awaitNextExpiry() {
    const next = Math.min(...[...session.state.facts.values()].filter(isOpen).map(expiryOf));
    clearTimeout(timer);
    timer = window.setTimeout(refresh, Math.min(next - Date.now(), LONGEST_WAIT_MS));
  }
  awaitNextExpiry();

  const tellOtherTabs = context.shareChanges(refresh);
  memory.addEventListener("change", () => {
    tellOtherTabs();
    refresh();
  });
  return session;
}

/**
 * Differs after any change, since facts change only through the ledger.
 * @param {State} state
 */
function markOf({ events, ledger }) {
  return `${ledger.at(-1)?.id} ${Array.from(events.values(), ({ pending }) => Number(pending)).join("")}`;
}
