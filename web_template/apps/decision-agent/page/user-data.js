/** What the person has on this page: notes and files of tools, which are kept, and an outbox, which is not. */

import { TabshipError } from "../../../lib/errors.js";
import { messageOf } from "../../../ui/format.js";
import { openStore } from "../../retrieval/database.js";
import { put, transientStore } from "../../retrieval/store.js";
import { isSameJson } from "../../shared/fields.js";
import { showError } from "../../shared/page/error-bar.js";
import { readToolFiles, toolbox } from "../toolbox.js";

/** @import { Write } from "../../retrieval/store.js" */
/** @import { AppContext, UserFile } from "../../shared/types.js" */
/** @import { Declaration } from "../../tools/declared.js" */
/** @import { NoteStore } from "../../tools/notes.js" */
/** @import { Content, Example } from "../toolbox.js" */

/** @typedef {{id: string, name: string, tools: Declaration[], examples: Example[], warnings?: string[], problem?: string}} ToolFile */
/** @typedef {Awaited<ReturnType<typeof openUserData>>} UserData */

const SCHEMA = { version: 1, tables: ["notes", "toolFiles"] };

// The store lists rows by key, so that this keeps them oldest first.
const newId = () => `${new Date().toISOString()} ${crypto.randomUUID()}`;

/** @param {AppContext} context */
export async function openUserData({ content, hosts, storageKey, contentChanged, offerUndo, shareChanges }) {
  const store = await openStore(storageKey, SCHEMA).catch((error) => {
    showError(error);
    return transientStore();
  });
  const changes = new EventTarget();
  const changed = () => changes.dispatchEvent(new Event("change"));
  /** @type {Content} */
  const site = content;
  /** @type {ToolFile[]} */
  let files = [];
  /** @type {{to: string, text: string}[]} */
  const outbox = [];
  const declarations = () => [...site.tools, ...files.flatMap(({ tools }) => tools)];

  /**
   * @param {UserFile} file
   * @param {Declaration[]} present
   */
  function read(file, present) {
    const added = readToolFiles([file], present);
    const origins = toolbox(added.tools).flatMap(({ service }) => service?.origins ?? []);
    const closed = origins.find((origin) => origin !== location.origin && !hosts.includes(origin));
    if (closed) {
      const remedy = "Give the file to tabship bundle, with --agent-tools, to allow that host.";
      throw new TabshipError(
        "input",
        `${file.name}: this site's security policy does not let it reach ${closed}. ${remedy}`,
      );
    }
    return added;
  }

  async function readKeptFiles() {
    const kept = await store.all("toolFiles");
    files = [];
    for (const { id, name, text } of kept) {
      try {
        files.push({ id, name, ...read({ name, text }, declarations()) });
      } catch (error) {
        // The site may have been bundled again since, with other tools or hosts.
        files.push({ id, name, tools: [], examples: [], problem: messageOf(error) });
      }
    }
    const added = files.flatMap(({ tools }) => tools);
    const isSame = isSameJson(added, site.addedTools);
    site.addedTools = added;
    if (!isSame) contentChanged();
    changed();
  }

  const tellOtherTabs = shareChanges(readKeptFiles);

  /** @param {Write} change */
  async function write(change) {
    await store.write([change]);
    tellOtherTabs();
    await readKeptFiles();
  }

  /** @type {(table: string, id: string, noun: string) => Promise<void>} */
  async function remove(table, id, noun) {
    const [record] = await store.get(table, [id]);
    await write({ table, remove: id });
    if (record) offerUndo(`Removed ${noun}.`, () => write(put(table, record)));
  }

  await readKeptFiles();
  return {
    changes,
    lasting: store.lasting,
    outbox,
    declarations,
    files: () => files,
    /** @type {NoteStore} */
    notes: {
      list: () => store.all("notes"),
      add(text) {
        const note = { id: newId(), text };
        return write(put("notes", note));
      },
      remove: (id) => remove("notes", id, "a note"),
    },
    /** @param {{to: string, text: string}} message */
    onMessage(message) {
      outbox.push(message);
      changed();
    },
    /** @param {UserFile} file */
    async addFile(file) {
      const { tools } = read(file, declarations());
      await write(put("toolFiles", { id: newId(), ...file }));
      return tools;
    },
    /** @param {string} id */
    removeFile: (id) => remove("toolFiles", id, "a file of tools"),
  };
}
