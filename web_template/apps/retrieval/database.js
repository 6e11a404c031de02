/** A store in IndexedDB. */

import { TabshipError } from "../../lib/errors.js";
import { openDB } from "../../vendor/idb.js";
import { transientStore } from "./store.js";

/** @import { IDBPDatabase } from "../../vendor/idb.js" */
/** @import { Store, Write } from "./store.js" */

/** @typedef {{version: number, tables: string[]}} Schema A later version may add tables. */

/**
 * Where the browser refuses IndexedDB, gives a store whose `lasting` is false.
 * @param {string} name
 * @param {Schema} schema
 * @returns {Promise<Store>}
 */
export async function openStore(name, { version, tables }) {
  /** @type {IDBPDatabase} */
  let database;
  try {
    database = await openDB(name, version, {
      upgrade(opened) {
        for (const table of tables) if (!opened.objectStoreNames.contains(table)) opened.createObjectStore(table);
      },
      blocking: () => database.close(),
    });
  } catch (error) {
    if (!(error instanceof DOMException && error.name === "VersionError")) return transientStore();
    throw new TabshipError(
      "site",
      "This browser holds data from a newer version of this page, and it has been left as it is. Reload to get that version.",
    );
  }

  return {
    lasting: true,
    all: (table) => database.getAll(table),
    keys: async (table) => (await database.getAllKeys(table)).map(String),
    get(table, keys) {
      const { store } = database.transaction(table);
      return Promise.all(keys.map((key) => store.get(key)));
    },
    write: (writes) => writeAll(database, writes).catch(explain),
    exclusively: (work) => navigator.locks.request(name, work),
  };
}

/**
 * @param {IDBPDatabase} database
 * @param {Write[]} writes
 */
async function writeAll(database, writes) {
  if (writes.length === 0) return;
  const touched = [...new Set(writes.map(({ table }) => table))];
  // "strict" waits for the disk, so that a ledger row is there before the change that it announces.
  const transaction = database.transaction(touched, "readwrite", { durability: "strict" });
  /** @type {Promise<unknown>[]} */
  const requests = [transaction.done];
  try {
    for (const write of writes) {
      const store = transaction.objectStore(write.table);
      if ("put" in write) requests.push(store.put(write.put, write.key));
      else requests.push("remove" in write ? store.delete(write.remove) : store.clear());
    }
  } catch (error) {
    // A value that cannot be stored throws at once, which by itself would let the writes before it through.
    transaction.abort();
    await Promise.allSettled(requests);
    throw error;
  }
  await Promise.all(requests);
}

/** @param {Error} error */
function explain(error) {
  if (error.name !== "QuotaExceededError") throw error;
  throw new TabshipError("site", "The browser has no room left for this site, so nothing was saved. Free some space.");
}
