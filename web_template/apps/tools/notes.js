/** Searching, saving and deleting the person's notes, in any store. */

import { words } from "./text.js";
import { defineTool, ToolError } from "./tool.js";

/** @typedef {{id: string, text: string}} Note */

/**
 * @typedef {object} NoteStore
 * @property {() => Promise<Note[]>} list Oldest first.
 * @property {(text: string) => Promise<unknown>} add
 * @property {(id: string) => Promise<unknown>} remove
 */

const MAX_RESULTS = 3;
const FILLER = new Set("a about an and for in is it my note notes of on the to".split(" "));
const QUERY_KINDS = ["topic", "noun", "name", "person", "place"];

/**
 * @param {string[]} [texts]
 * @returns {NoteStore}
 */
export function memoryNotes(texts = []) {
  let notes = texts.map((text, i) => ({ id: String(i), text }));
  let nextId = notes.length;
  return {
    list: async () => [...notes],
    add: async (text) => notes.push({ id: String(nextId++), text }),
    remove: async (id) => {
      notes = notes.filter((note) => note.id !== id);
    },
  };
}

/** @param {string} text */
function terms(text) {
  return new Set(words(text).flatMap((word) => (FILLER.has(word) ? [] : word.replace(/(?<=...)s$/, ""))));
}

/**
 * The notes that share a word with the query, by the share of its words that they hold, and then newest first.
 * @param {NoteStore} store
 * @param {string} query
 */
async function matches(store, query) {
  const wanted = [...terms(query)];
  const scored = (await store.list()).toReversed().map((note) => {
    const held = terms(note.text);
    return { ...note, share: wanted.filter((term) => held.has(term)).length / wanted.length };
  });
  return scored.filter(({ share }) => share > 0).toSorted((a, b) => b.share - a.share);
}

/** @param {Note[]} notes */
function listed(notes) {
  return notes
    .slice(0, MAX_RESULTS)
    .map(({ text }) => `“${text}”`)
    .join("; ");
}

/** @param {NoteStore} store */
export function noteSearch(store) {
  return defineTool(
    {
      id: "note_search",
      whenToUse: "find something in the saved notes",
      slots: [{ name: "query", instruction: "what to search the notes for", kinds: QUERY_KINDS }],
    },
    async ({ query }) => {
      const found = await matches(store, query);
      if (found.length === 0) throw new ToolError(`No note mentions “${query}”.`);
      return { text: `Found in the notes: ${listed(found.filter(({ share }) => share === found[0].share))}` };
    },
  );
}

/** @param {NoteStore} store */
export function noteSave(store) {
  return defineTool(
    {
      id: "note_save",
      whenToUse: "write down or remember something as a new note",
      slots: [{ name: "text", instruction: "the text of the note", kinds: ["clause", "result"] }],
      sideEffect: true,
    },
    async ({ text }) => {
      await store.add(text);
      return { text: `Saved the note “${text}”` };
    },
  );
}

/**
 * @param {NoteStore} store
 * @param {string} query It must single one out.
 */
async function noteMeant(store, query) {
  const whole = (await matches(store, query)).filter(({ share }) => share === 1);
  const exact = whole.find(({ text }) => text === query);
  if (whole.length === 0) throw new ToolError(`No note has all the words of “${query}”, so none is deleted.`);
  if (whole.length > 1 && !exact)
    throw new ToolError(`${whole.length} notes match, so none is deleted: ${listed(whole)}`);
  return exact ?? whole[0];
}

/** @param {NoteStore} store */
export function noteDelete(store) {
  return defineTool(
    {
      id: "note_delete",
      whenToUse: "delete a saved note",
      slots: [{ name: "query", instruction: "the subject of the note to delete", kinds: QUERY_KINDS }],
      sideEffect: true,
      preview: async ({ query }) => `It deletes the note “${(await noteMeant(store, query)).text}”.`,
    },
    async ({ query }) => {
      const note = await noteMeant(store, query);
      await store.remove(note.id);
      return { text: `Deleted the note “${note.text}”` };
    },
  );
}
