/** What the apps ask of a store, and the one that lives only as long as the page. database.js has the lasting one. */

import { Queue } from "../../lib/queue.js";

/** @typedef {{table: string} & ({key: string, put: unknown} | {remove: string} | {clear: true})} Write */

/**
 * @typedef {object} Store
 * @property {boolean} lasting Whether it outlives the page.
 * @property {(table: string) => Promise<any[]>} all
 * @property {(table: string) => Promise<string[]>} keys
 * @property {(table: string, keys: string[]) => Promise<any[]>} get Undefined for a key that is absent.
 * @property {(writes: Write[]) => Promise<void>} write Makes all of them, or none.
 * @property {<T>(work: () => Promise<T>) => Promise<T>} exclusively Keeps other such work waiting, in any tab.
 */

/** @returns {Store} */
export function transientStore() {
  /** @type {Map<string, Map<string, unknown>>} */
  const tables = new Map();

  /** @param {string} name */
  function rowsOf(name) {
    const rows = tables.get(name) ?? new Map();
    tables.set(name, rows);
    return rows;
  }

  return {
    lasting: false,
    all: async (table) => structuredClone([...rowsOf(table).values()]),
    keys: async (table) => [...rowsOf(table).keys()],
    get: async (table, keys) => structuredClone(keys.map((key) => rowsOf(table).get(key))),
    async write(writes) {
      for (const write of structuredClone(writes)) {
        const rows = rowsOf(write.table);
        if ("put" in write) rows.set(write.key, write.put);
        else if ("remove" in write) rows.delete(write.remove);
        else rows.clear();
      }
    },
    exclusively: new Queue().run,
  };
}

/**
 * @param {string} table
 * @param {{id: string}} record
 * @returns {Write}
 */
export const put = (table, record) => ({ table, key: record.id, put: record });
