import assert from "node:assert/strict";
import { test } from "node:test";
import { prepare, record } from "../../web_template/apps/rag/headless.js";
import { readRows } from "../../web_template/apps/rag/import-files.js";
import { LIMITS, Library, readDocuments, routesOf, writeCorpus } from "../../web_template/apps/rag/index.js";
import { VECTORS } from "../../web_template/apps/retrieval/embeddings.js";
import { transientStore } from "../../web_template/apps/retrieval/store.js";
import { PASTED } from "../../web_template/apps/shared/json.js";
import { bagOfWords, scriptedModels } from "./helpers/scripted-models.js";

const json = (value, name = "in.json") => ({ name, text: JSON.stringify(value) });
const documentsOf = (...files) => readDocuments(files).documents;
const FARES = { id: "fares", title: "Fares", dataset: "documents", text: "Dogs travel free." };
const documents = [FARES];

test("every form of file gives the same document", () => {
  const { id, title, text } = FARES;
  for (const file of [
    json({ documents: { fares: { title, text } } }),
    json({ documents }),
    json(documents),
    { name: "in.jsonl", text: `\ufeff${JSON.stringify({ id, title, text })}\r\n\r\n` },
    { name: "fares.md", text: `\ufeff---\r\ntitle: "Fares"\r\ntags: a\r\n---\r\n${text}\r\n\r\n` },
    { name: "fares.md", text: `--- \ntitle: Fares \n--- \n${text} \n` },
    json([{ ...FARES, questions: [], examples: [] }]),
    { name: PASTED, text: JSON.stringify(documents) },
  ]) {
    assert.deepEqual(documentsOf(file), documents);
  }
});

test("prose takes its title from its heading, its file or its first words, and files of one name stay apart", () => {
  const read = documentsOf(
    { name: "README.md", folder: "ferry", text: "# Sailings\nTwo a day." },
    { name: "README.md", folder: "staff", text: "Thirty days." },
    { name: PASTED, text: "[1] A note\nand more" },
  );
  assert.deepEqual(
    read.map(({ id, title, dataset }) => `${id}|${title}|${dataset}`),
    ["README|Sailings|ferry", "README-2|README|staff", "document|[1] A note|documents"],
  );
  assert.deepEqual(routesOf({ documents: read, routes: [] })[0].description, "Sailings");
});

for (const [value, message] of [
  [[], /no document in it/],
  [{ claims: [{ claim: "A", label: "supported" }] }, /no document in it/],
  [[{ title: 3 }, "text"], /record 1: "title" is 3.*\n.*record 1: "text" is missing.*\n.*record 2 must be an object/],
  [{ documents: "text" }, /"documents" must be a list/],
  [{ documents, version: 2 }, /version 2 of tabship-documents/],
  [{ documents, format: "other" }, /not a tabship-documents file/],
  [[FARES, { ...FARES, text: "Other." }], /record 2: the id "fares" is taken/],
  [[{ ...FARES, dataset: "none" }], /route that skips retrieval/],
  [{ documents, routes: [{ id: "x", description: "d" }] }, /route 1: no document has the dataset "x"/],
  [{ documents, routes: [{ id: "documents", description: "d", k: 0 }] }, /"k" is 0/],
  [
    { documents: [FARES, { text: "B", dataset: "b" }], routes: [{ id: "b", dataset: "documents", description: "d" }] },
    /another id/,
  ],
  [{ documents, claims: [{ claim: "A", label: "yes" }] }, /claim 1: "label" is "yes"/],
  [{ documents, claims: [{ claim: "A", label: "supported", docId: 7 }] }, /no document "7"/],
  [{ documents, claims: [{ claim: "A", label: "supported", docId: "fares", evidence: "Cats" }] }, /word for word/],
  [{ documents, questions: [{ question: "A", route: "x" }] }, /no route "x". Choose from documents, none/],
  [{ documents, questions: [{ question: "A", route: "none", answerable: true }] }, /small talk/],
  [{ documents, examples: [{ title: "A" }] }, /either a "claim" or a "question"/],
  [{ documents, examples: [{ title: "A", question: "B", docId: "fares" }] }, /takes no "docId"/],
  [{ documents, examples: Array.from({ length: 25 }, (_, at) => ({ title: "A", claim: `${at}` })) }, /25 examples/],
  [Array.from({ length: 13 }, (_, at) => ({ text: "A", dataset: `d${at}` })), /13 knowledge bases/],
  [Array.from({ length: 10_001 }, (_, at) => ({ text: `${at}` })), /10,001 documents/],
]) {
  test(`refuses with ${message}`, () => assert.throws(() => prepare([json(value)]), message));
}

test("an empty file and too much text are refused", () => {
  assert.throws(() => documentsOf({ name: "a.txt", text: " \n" }), /a.txt has no text/);
  assert.throws(() => documentsOf({ name: "a.txt", text: "x".repeat(LIMITS.characters + 1) }), /limit is 4,000,000/);
});

test("a labelled set may be a corpus file, and must be about documents that are there", () => {
  const file = json({ documents, claims: [{ claim: "A", label: "supported", docId: "fares" }] });
  assert.equal(readRows(file, "claims", readDocuments([file]))[0].claim, "A");
  assert.throws(() => readRows(file, "questions", readDocuments([file])), /no questions/);
  assert.throws(
    () => readRows(file, "claims", prepare([{ name: "a.txt", text: "A" }]).content),
    /Row 1: there is no document/,
  );
});

test("the built-in corpus is balanced in both splits, and survives an export", () => {
  const { content } = prepare([]);
  for (const split of ["dev", "test"]) {
    const claims = content.claims.filter((row) => row.split === split);
    assert.equal(2 * claims.filter(({ label }) => label === "supported").length, claims.length);
  }
  assert.deepEqual(prepare([{ name: "out.json", text: writeCorpus(content) }]).content, content);
});

test("a large corpus gets an example whose recording stays small", async () => {
  const text = Array.from({ length: 2100 }, (_, at) => `Gate ${at} is open.`).join(" ");
  const { content } = prepare([{ name: "gates.txt", text }]);
  let embedded = 0;
  const models = scriptedModels(
    () => undefined,
    (each) => ++embedded && bagOfWords(each),
  );
  await record(content, models);
  assert.deepEqual(
    models.calls.map(({ state }) => state.claim),
    Array(3).fill("Gate 0 is open."),
  );
  assert.ok(embedded < 100);
});

async function openLibrary(store = transientStore()) {
  const library = new Library(readDocuments([json(documents)]));
  await library.open(store);
  return library;
}
const NOTE = { name: "note.txt", text: "The code is amber." };
const idsOf = (library) => library.corpus.documents.map(({ id }) => id);

test("a library adds all or nothing, adds nothing twice, and keeps what another tab added", async () => {
  const library = await openLibrary();
  const other = await openLibrary(library.store);
  await assert.rejects(library.add([NOTE, json([{ ...FARES, title: "Other" }])]), /"fares" is taken/);
  assert.deepEqual(idsOf(await openLibrary(library.store)), ["fares"]);
  await library.add([NOTE]);
  assert.deepEqual((await library.add([NOTE, json(documents)])).added.documents, []);
  await other.add([{ name: "other.md", text: "# note\nThe code is green." }]);
  assert.deepEqual(idsOf(await openLibrary(library.store)), ["fares", "note", "other"]);
});

test("removing a document takes its vectors and rows, and can be undone; pasted text is never stored", async () => {
  const [library, models] = [await openLibrary(), scriptedModels()];
  await library.add([NOTE, json({ claim: "Amber", label: "supported", docId: "note" })]);
  const before = library.corpus;
  assert.equal((await library.index(models)).passages.length, 2);
  await library.index(models, { text: "A secret." });
  assert.equal((await library.store.keys(VECTORS)).length, 2);
  const removed = await library.remove(["note"]);
  assert.deepEqual(await library.store.keys(VECTORS), ["scripted\nDogs travel free."]);
  assert.deepEqual([library.corpus.claims, (await library.index(models)).passages.length], [[], 1]);
  await library.restore(removed);
  assert.deepEqual(library.corpus, before);
});

test("removal can be undone for a document that has the id of one of the site's", async () => {
  const library = await openLibrary();
  const [{ id }] = library.bundled.documents;
  await library.configure({ bundled: false });
  await library.add([json({ id, text: "Mine." })]);
  await library.configure({ bundled: true });
  await library.restore(await library.remove([id]));
  assert.equal(library.documents({ docId: id })[0].text, "Mine.");
});

/** All that the store and an export hold. */
const holdings = async ({ store, corpus }) =>
  JSON.stringify([await store.all("library"), await store.keys(VECTORS), writeCorpus(corpus)]);

test("a document that is removed in any tab, while it is embedded, leaves no word behind", async () => {
  const library = await openLibrary();
  await library.add([{ name: "Merger plan.txt", text: "The code is amber." }], "mine");
  await library.add([{ name: "Menu.txt", text: "Soup is served." }], "mine");
  await library.add([json({ question: "Which?", route: "mine", evidence: "code is amber" })]);
  const other = await openLibrary(library.store);
  await other.setRoute({ ...other.routes[1], description: `All of: ${other.routes[1].description}`, k: 5 });
  const models = scriptedModels();
  const removing = { ...models, embed: (texts) => other.remove(["Merger plan"]).then(() => models.embed(texts)) };
  await library.index(removing);
  assert.doesNotMatch(await holdings(library), /amber|merger/i);
  assert.deepEqual([library.routes[1].description, library.routes[1].k], ["All of:, Menu", 5]);
  await library.configure({ k: 2 });
  assert.deepEqual(idsOf(await openLibrary(library.store)), ["fares", "Menu"]);
});

test("a corrected file takes the old one's place, which can be undone", async () => {
  const library = await openLibrary();
  await library.add([NOTE, json({ claim: "Amber", label: "supported", docId: "note", evidence: "is amber" })]);
  await library.index(scriptedModels());
  const before = library.corpus;
  const change = await library.add([
    { name: "note (1).txt", text: "---\ntitle: note\n---\nThe code is green." },
    json([{ ...FARES, text: "Dogs pay." }]),
  ]);
  assert.deepEqual(
    library.corpus.documents.map(({ text }) => text),
    ["Dogs pay.", "The code is green."],
  );
  assert.doesNotMatch(await holdings(library), /amber/);
  await library.restore(change);
  assert.deepEqual(library.corpus, before);
});

test("a file whose heading was corrected replaces its document too", async () => {
  const library = await openLibrary();
  for (const text of ["# Huors\nNine.", "# Hours\nNine."]) await library.add([{ name: "hours.md", text }]);
  assert.deepEqual(
    library.own.documents.map(({ id, title }) => [id, title]),
    [["hours", "Hours"]],
  );
});

test("undoing a removal overwrites no newer document", async () => {
  const library = await openLibrary();
  await library.add([NOTE]);
  const removed = await library.remove(["note"]);
  await library.add([{ ...NOTE, text: "Newer." }]);
  await library.restore(removed);
  assert.deepEqual(
    library.own.documents.map(({ text }) => text),
    ["Newer.", NOTE.text],
  );
});

test("a Markdown heading opens its own section", async () => {
  const library = await openLibrary();
  const text =
    "# Ferry\n\n## Dogs\nThey go free.\n\n## Bikes\nThey cost £3. Book ahead. Lock them.\n\nCars\n----\nNone. \n# End";
  assert.deepEqual(
    library.passages({ text }).map((passage) => passage.text),
    ["# Ferry ## Dogs They go free.", "## Bikes They cost £3. Book ahead.", "Lock them.", "Cars ---- None.", "# End"],
  );
});

test("bad options and routes change nothing", async () => {
  const library = await openLibrary();
  await assert.rejects(library.configure({ overlap: 2 }), /cannot overlap/);
  await assert.rejects(library.configure({ k: 11 }), /from 1 to 10/);
  await assert.rejects(library.setRoute({ ...library.routes[0], description: " " }), /"description"/);
  await assert.rejects(library.index(scriptedModels(), { docId: "absent" }), /no document "absent"/);
  assert.deepEqual(library.options, { sentences: 2, overlap: 0, k: 3, bundled: true });
  await library.configure({ bundled: false });
  assert.deepEqual([idsOf(library), library.routes], [[], []]);
});
