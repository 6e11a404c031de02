import assert from "node:assert/strict";
import { test } from "node:test";
import { factsToAdd } from "../../web_template/apps/memory/archive.js";
import { Memory, revise } from "../../web_template/apps/memory/index.js";
import { memoryOf, summary } from "./helpers/memory-models.js";

const MOVED = ["lunch: superseded -> lunch moved", "lunch moved: active"];

test("an interruption at any write loses nothing that was logged", async () => {
  const recoveries = [];
  for (let allowed = 0, finished = false; !finished; allowed++) {
    const { memory, store, models } = await memoryOf("lunch");
    const { id } = await memory.log({ text: "lunch moved" });
    let left = allowed;
    const write = async (writes) => {
      if (writes.length > 0 && left-- <= 0) throw new Error("killed");
      await store.write(writes);
    };
    const dying = new Memory({ store: { ...store, write } });
    finished = await dying.judge(id, models).then(
      () => true,
      () => false,
    );
    await memory.catchUp(models);
    const { ledger } = await memory.read();
    assert.deepEqual(await summary(memory), MOVED);
    assert.deepEqual(
      ledger.map(({ verdict }) => verdict),
      ["remembered", "report", "superseded", "learned"],
    );
    assert.ok(ledger.every(({ applied }) => applied));
    recoveries.push(ledger.filter(({ recovered }) => recovered).length);
  }
  assert.deepEqual(recoveries.slice(-3), [0, 2, 0]);
});

test("two judges of one event write its verdicts once", async () => {
  const { memory, store, models } = await memoryOf("lunch");
  const { id } = await memory.log({ text: "lunch moved" });
  await Promise.all([memory.judge(id, models), new Memory({ store }).judge(id, models)]);
  assert.deepEqual(await summary(memory), MOVED);
  assert.equal((await memory.read()).ledger.length, 4);
});

/** Judges `text` with models that let `meanwhile` happen before their first answer about a pair. */
async function interleaved({ memory, models }, text, meanwhile) {
  let happened;
  const decide = async (state, questions) => {
    if (state.memory) happened ??= meanwhile();
    await happened;
    return models.decide(state, questions);
  };
  await memory.observe({ text }, { ...models, decide });
  return summary(memory);
}

test("a fact frozen while the model was thinking stays frozen", async () => {
  const tried = await memoryOf("lunch");
  const freeze = () => tried.memory.act(tried.ids[0], "freeze");
  assert.deepEqual(await interleaved(tried, "lunch moved", freeze), ["lunch: frozen"]);
});

test("a fact superseded while the model was thinking is followed to its successor", async () => {
  const tried = await memoryOf("lunch");
  const { id } = await tried.memory.log({ text: "lunch moved" });
  assert.deepEqual(await interleaved(tried, "lunch ended", () => tried.memory.judge(id, tried.models)), [
    MOVED[0],
    "lunch moved: contradicted",
  ]);
});

async function exported() {
  const { memory, tell } = await memoryOf("lunch");
  await tell("lunch moved");
  return JSON.parse(JSON.stringify(await memory.export()));
}

test("an import gives back all that was exported, answers included", async () => {
  const [archive, { memory }] = [await exported(), await memoryOf("parking")];
  await memory.import(archive);
  const again = await memory.export();
  assert.equal(again.ledger.pop().verdict, "imported");
  assert.deepEqual(again, archive);
  assert.equal(revise(await memory.read(), { stale: 0.9 }).facts.length, 2);
});

test("a full memory that has stored a successor since can be imported again", async () => {
  const { memory, tell } = await memoryOf("lunch", ...Array.from({ length: 4999 }, (_, i) => `fact ${i}`));
  await tell("lunch moved");
  const other = new Memory();
  await other.import(await memory.export());
  assert.equal((await other.read()).facts.size, 5001);
});

test("adding another memory's facts revives none that is closed in either, and keeps their time left", async () => {
  const theirs = await memoryOf("lunch", "parking", { text: "lift", ttl: 60 }, { text: "brief", ttl: 5 });
  const ours = await memoryOf("parking");
  await theirs.tell("lunch moved");
  await ours.tell("parking ended");
  const state = await theirs.memory.read();
  const now = state.facts.get(theirs.ids[2]).createdAt + 10_000;
  const added = factsToAdd(state, await ours.memory.read(), now).map(({ text, ttl }) => [text, ttl]);
  assert.deepEqual(Object.fromEntries(added), { lift: 50, "lunch moved": null });
});

test("laya-memory/1 is read, with its unfinished row and its waiting event", async () => {
  const fact = { source: "chat", kind: "fact", ttl: null, status: "active", pTrue: 1, topic: null, createdAt: 1 };
  const event = { type: "message", source: "chat", detail: null, observe: true, pending: false, remember: false };
  const votes = { stale: 0.7, agree: 4, share: 0.8, confirms: 0.1 };
  const row = { id: "l1", ts: 6, eventId: "e1", memoryId: "m1", actor: "laya", verdict: "superseded", reason: "stale" };
  const change = { status: "superseded", pTrue: 0.3, successorId: "m2" };
  const { memory, models } = await memoryOf();
  await memory.import({
    format: "laya-memory/1",
    memories: [
      { ...fact, id: "m2", text: "lunch moved", createdAt: 5, predecessorId: "m1" },
      { ...fact, id: "m1", text: "lunch" },
    ],
    events: [
      { ...event, id: "e1", ts: 5, text: "lunch moved", successorId: "m2" },
      { ...event, id: "e2", ts: 7, type: "click", text: null, observe: false, detail: { tab: "ledger" } },
      { ...event, id: "e3", ts: 8, text: "lunch ended", pending: true },
    ],
    ledger: [{ ...row, votes, sim: 0.8, killed: null, from: "active", to: "superseded", change, applied: false }],
  });
  assert.deepEqual(await summary(memory), MOVED);
  const state = await memory.read();
  assert.deepEqual([state.ledger[0].actor, state.ledger[0].votes, state.ledger[0].recovered], ["model", votes, true]);
  assert.deepEqual(revise(state, { stale: 1 }).facts, []);
  await memory.catchUp(models);
  assert.equal((await summary(memory))[1], "lunch moved: contradicted");
});

for (const [fault, spoil, message] of [
  ["a newer version", (a) => Object.assign(a, { version: 3 }), /newer format/],
  ["a newer published format", (a) => Object.assign(a, { format: "laya-memory/2" }), /newer format/],
  ["another format", (a) => Object.assign(a, { format: "notes" }), /not an exported memory/],
  ["no memories", (a) => delete a.memories, /"memories" is missing/],
  ["too many facts", (a) => Object.assign(a, { memories: Array(5001).fill({}), events: [] }), /limit is 5000/],
  ["an unknown status", (a) => Object.assign(a.memories[0], { status: "gone" }), /Memory 1: "status"/],
  ["an id used twice", (a) => a.memories.push(a.memories[0]), /is taken/],
  ["a broken link", (a) => a.memories.pop(), /Memory 1 links to/],
  ["a row that edits text", (a) => Object.assign(a.ledger[2].change, { text: "new" }), /may hold only/],
  ["half an answer", (a) => delete a.ledger[2].reading.answers.after, /option of "after"/],
]) {
  test(`an archive with ${fault} is refused, and changes nothing`, async () => {
    const [archive, { memory }] = [await exported(), await memoryOf("parking")];
    spoil(archive);
    await assert.rejects(memory.import(archive), message);
    assert.deepEqual(await summary(memory), ["parking: active"]);
  });
}

test("an erased memory keeps no text, and is not seeded again", async () => {
  const { memory, store, tell } = await memoryOf("lunch");
  await tell("lunch moved");
  await memory.erase();
  await memory.remember([{ text: "lunch" }], { onlyIfNew: true });
  assert.doesNotMatch(JSON.stringify([await memory.export(), await store.keys("vectors")]), /lunch/);
});
