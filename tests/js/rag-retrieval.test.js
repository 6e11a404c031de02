import assert from "node:assert/strict";
import { test } from "node:test";
import { holdEvidence, PassageIndex } from "../../web_template/apps/rag/search.js";
import { droppingOthers, embedStored, VECTORS } from "../../web_template/apps/retrieval/embeddings.js";
import { KeywordIndex } from "../../web_template/apps/retrieval/keywords.js";
import { splitPassages, splitSentences } from "../../web_template/apps/retrieval/passages.js";
import { transientStore } from "../../web_template/apps/retrieval/store.js";
import { topRows, VectorIndex } from "../../web_template/apps/retrieval/vectors.js";
import { cosine } from "../../web_template/lib/cosine.js";
import { bagOfWords, scriptedModels } from "./helpers/scripted-models.js";

const sentencesOf = (text) => splitSentences(text).map(({ start, end }) => text.slice(start, end));
const textsOf = (passages) => passages.map(({ text }) => text);

for (const sentences of [
  ["It costs £3.50 a day.", "Pay at 7.15."],
  ["Dr. Ode met J. R. Vale on Jan. 4.", "They sailed."],
  ["See No. 5, e.g. The Tern.", "No.", "It is 5 °C.", "Go."],
  ['She said "Stop."', "Why?", "Nobody knows!"],
  ["猫がいます。", "犬もいます。"],
]) {
  test(`sentences: ${sentences[0]}`, () => assert.deepEqual(sentencesOf(sentences.join(" ")), sentences));
}

test("headings and list items end a sentence, and wrapping does not", () => {
  const text = "# Fares\nA ticket\nis cheap\n\n- one\n- two\n1. First step";
  const expected = ["# Fares", "A ticket\nis cheap", "- one", "- two", "1. First step"];
  assert.deepEqual(sentencesOf(text), expected);
  assert.deepEqual(textsOf(splitPassages(text.replaceAll("\n", "\r\n"))), textsOf(splitPassages(text)));
});

test("text with no stop is cut into whole pieces, and none of it is lost", () => {
  for (const text of ["word ".repeat(400), `x${"😀".repeat(900)}`]) {
    const pieces = sentencesOf(text);
    assert.ok(pieces.every((piece) => piece.length <= 500 && piece.isWellFormed()));
    assert.equal(pieces.join("").replaceAll(" ", ""), text.replaceAll(" ", ""));
  }
});

test("passages take their size and overlap, and refuse an overlap that would never advance", () => {
  const text = "One. Two. Three. Four. Five.";
  assert.deepEqual(textsOf(splitPassages(text)), ["One. Two.", "Three. Four.", "Five."]);
  assert.deepEqual(textsOf(splitPassages(text, { sentences: 3, overlap: 1 })), [
    "One. Two. Three.",
    "Three. Four. Five.",
  ]);
  assert.deepEqual(splitPassages(" \n"), []);
  assert.throws(() => splitPassages(text, { sentences: 2, overlap: 2 }), /cannot overlap by 2/);
});

test("the top rows are those of a full sort by cosine", () => {
  const vectors = Array.from({ length: 300 }, (_, row) =>
    Array.from({ length: 9 }, (_, i) => Math.sin(row * row + i * row + i)),
  );
  const query = vectors[7].map((value, i) => 3 * value + i / 5);
  const expected = [...vectors.keys()].sort((a, b) => cosine(query, vectors[b]) - cosine(query, vectors[a]));
  const scores = new VectorIndex(vectors).cosines(query);
  assert.deepEqual(topRows(scores, vectors.keys(), 10), expected.slice(0, 10));
  assert.ok(Math.abs(scores[0] - cosine(query, vectors[0])) < 1e-6);
  assert.deepEqual(topRows([1, 1, 1], [0, 1, 2], 2), [0, 1]);
  assert.throws(() => new VectorIndex(vectors).cosines([1, 2]), /2 dimensions and the index 9/);
});

test("BM25 follows its formula", () => {
  const [inShort, inLong, absent] = new KeywordIndex(["Tern", "tern tern boat boat", "ferry"]).scores("TERN?");
  const rarity = Math.log(1 + 1.5 / 2.5);
  assert.ok(Math.abs(inShort - (rarity * 2.2) / (1 + 1.2 * 0.625)) < 1e-12);
  assert.ok(Math.abs(inLong - (rarity * 4.4) / (2 + 1.2 * 1.75)) < 1e-12);
  assert.equal(absent, 0);
});

test("a hybrid search finds a code that the embedder blurs, and a scope keeps other documents out", async () => {
  const vectors = { "Error codes.": [1, 0.1], "E4 means heat.": [1, 0.3], "Dogs.": [0, 1], E4: [1, 0] };
  const models = scriptedModels(null, (text) => vectors[text]);
  const documents = Object.keys(vectors)
    .slice(0, 3)
    .map((text, at) => ({ id: `d${at}`, dataset: at < 2 ? "manuals" : "pets", text }));
  const index = await PassageIndex.build(documents, models);
  const found = async (search) => (await index.search("E4", models, search)).map(({ docId }) => docId);
  assert.deepEqual(await found(), ["d0", "d1", "d2"]);
  assert.deepEqual(await found({ retriever: "hybrid", k: 1 }), ["d1"]);
  assert.deepEqual(await found({ dataset: "pets" }), ["d2"]);
  assert.deepEqual(await found({ docId: "d1" }), ["d1"]);
});

test("a text is embedded once for each embedder, and a stopped run keeps its work", async () => {
  const embedded = [];
  const models = scriptedModels(null, (text) => embedded.push(text) && bagOfWords(text));
  const [store, texts] = [transientStore(), Array.from({ length: 40 }, (_, at) => `text ${at}`)];
  const stop = (done) => assert.ok(done === 0, "stopped");
  await assert.rejects(embedStored(texts, models, store, stop), /stopped/);
  await embedStored([...texts, ...texts], models, store);
  assert.deepEqual(embedded, texts);
  await embedStored(["text 0"], { ...models, embedderId: "other" }, store);
  assert.equal(embedded.length, 41);
  await store.write(await droppingOthers(["text 0"], store));
  assert.deepEqual(await store.keys(VECTORS), ["scripted\ntext 0", "other\ntext 0"]);
});

test("evidence may run across two passages, but all of it must be there", () => {
  const hits = [{ text: "One. Two is here." }, { text: "Three is there." }];
  assert.ok(holdEvidence(hits, "is here.\nThree is"));
  assert.ok(!holdEvidence(hits.slice(1), "is here. Three is"));
});
