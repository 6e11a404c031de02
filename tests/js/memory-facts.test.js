import assert from "node:assert/strict";
import { test } from "node:test";
import { revise, waitingEvents } from "../../web_template/apps/memory/index.js";
import { memoryOf, summary } from "./helpers/memory-models.js";

const recalled = async ({ memory, models }, query, options) =>
  (await memory.recall(query, models, options)).map(({ fact }) => fact.text);

test("a report supersedes, and its text is stored once for all that it replaces", async () => {
  const { memory, tell, ids } = await memoryOf("lunch A", "lunch B", "parking");
  await tell("lunch moved");
  assert.deepEqual(await summary(memory), [
    "lunch A: superseded -> lunch moved",
    "lunch B: superseded -> lunch moved",
    "parking: active",
    "lunch moved: active",
  ]);
  const facts = [...(await memory.read()).facts.values()];
  assert.deepEqual([facts[0].pTrue, facts[3].predecessorId], [0.2, ids[0]]);
});

for (const text of ["lunch moved?", "what if lunch moved", "forget that lunch moved"]) {
  test(`“${text}” is logged and changes nothing, even if it is to be remembered`, async () => {
    const { memory, models, tell } = await memoryOf("lunch");
    const { screening, checks, event } = await tell(text, { remember: true });
    assert.deepEqual(await summary(memory), ["lunch: active"]);
    assert.deepEqual([models.calls.length, checks, event.pending, Boolean(screening)], [1, [], false, true]);
  });
}

test("doubt lowers belief, confirmation raises it and never lowers it, and a denial stores nothing", async () => {
  const { memory, tell, ids } = await memoryOf("lunch");
  const standings = [];
  for (const text of ["lunch still", "lunch perhaps", "lunch still", "lunch ended", "lunch still"]) {
    await tell(text);
    const { status, pTrue } = (await memory.read()).facts.get(ids[0]);
    standings.push(`${status} ${pTrue}`);
  }
  assert.deepEqual(standings, ["active 1", "needs_review 0.52", "active 0.9", "contradicted 0.1", "contradicted 0.1"]);
  assert.equal((await memory.read()).facts.size, 1);
});

test("an event meets only older facts on its topic, and at most six", async () => {
  const { memory, models, tell } = await memoryOf(
    { text: "lunch", topic: "food" },
    ..."1234567".split("").map((n) => `lunch ${n}`),
  );
  assert.equal((await tell("lunch still")).checks.length, 6);
  const { id } = await memory.log({ text: "lunch moved", topic: "food" });
  await memory.remember([{ text: "lunch, newer", topic: "food" }]);
  const { checks } = await memory.judge(id, models);
  assert.deepEqual(
    checks.map(({ fact }) => fact.text),
    ["lunch"],
  );
});

test("a report that is to be remembered is stored though it replaces nothing", async () => {
  const { memory, tell } = await memoryOf("parking");
  await tell("lunch is free", { remember: true });
  await tell("parking ended", { remember: true });
  assert.deepEqual(await summary(memory), [
    "parking: contradicted -> parking ended",
    "lunch is free: active",
    "parking ended: active",
  ]);
});

test("a preview writes nothing", async () => {
  const { memory, models } = await memoryOf("lunch");
  const before = await memory.export();
  assert.equal((await memory.preview({ text: "lunch moved" }, models)).checks.length, 1);
  assert.deepEqual(await memory.export(), before);
});

test("a query and a preview leave no trace in the store", async () => {
  const { memory, models, store } = await memoryOf("lunch");
  await memory.recall("lunch, in private", models);
  await memory.preview({ text: "lunch moved" }, models);
  assert.deepEqual(await store.keys("vectors"), ["scripted\nlunch"]);
});

test("recall ranks by similarity times belief, and leaves out what is closed or in doubt", async () => {
  const tried = await memoryOf(
    { text: "lunch A", topic: "a" },
    "lunch parking lift",
    { text: "lunch C", topic: "c" },
    "lift",
  );
  await tried.tell("lunch perhaps", { topic: "a" });
  await tried.tell("lunch ended", { topic: "c" });
  assert.deepEqual(await recalled(tried, "lunch"), ["lunch parking lift"]);
  assert.deepEqual(await recalled(tried, "lunch", { includeReview: true }), ["lunch parking lift", "lunch A"]);
  await assert.rejects(recalled(tried, " "), /A query must be/);
});

test("recall first judges the waiting events that bear on its answer, and no others", async () => {
  const tried = await memoryOf("lunch", "parking");
  for (const text of ["lunch moved up", "parking ended", "lunch moved down"]) await tried.memory.log({ text });
  assert.deepEqual(await recalled(tried, "lunch"), ["lunch moved down"]);
  assert.ok(tried.models.calls.every(({ state }) => state.event.startsWith("lunch")));
  await tried.memory.catchUp(tried.models);
  assert.deepEqual(await summary(tried.memory), [
    "lunch: superseded -> lunch moved up",
    "parking: contradicted",
    "lunch moved up: superseded -> lunch moved down",
    "lunch moved down: active",
  ]);
});

test("a fact stored late still meets the reports that came after it", async () => {
  const { memory, models, tell } = await memoryOf();
  await memory.log({ text: "lunch is free", remember: true });
  await tell("lunch ended");
  await memory.catchUp(models);
  assert.deepEqual(await summary(memory), ["lunch is free: contradicted"]);
});

test("each of the person's actions is a row, and one that does not fit is refused", async () => {
  const { memory, tell, ids } = await memoryOf("lunch");
  const { event } = await tell("lunch perhaps");
  const after = async (action, options) => {
    await memory.act(ids[0], action, options);
    const { actor, verdict } = (await memory.read()).ledger.findLast(({ memoryId }) => memoryId === ids[0]);
    assert.deepEqual([actor, verdict], ["person", action]);
    return (await summary(memory))[0];
  };
  assert.equal(await after("keep"), "lunch: active");
  await assert.rejects(after("keep"), /is active, and takes stale, freeze, forget but not keep/);
  assert.equal(await after("freeze"), "lunch: frozen");
  assert.deepEqual((await tell("lunch ended")).checks, []);
  assert.equal(await after("unfreeze"), "lunch: active");
  await assert.rejects(after("stale", { eventId: "none" }), /no event/);
  assert.equal(await after("stale", { eventId: event.id }), "lunch: superseded -> lunch perhaps");
  const { successorId } = (await memory.read()).facts.get(ids[0]);
  await assert.rejects(memory.act(successorId, "stale", { eventId: event.id }), /its own place/);
  assert.equal(await after("restore"), "lunch: active");
  assert.equal(await after("stale"), "lunch: contradicted");
  assert.equal(await after("forget"), ": deleted");
  await assert.rejects(memory.act(ids[0], "restore"), /words are gone/);
  await assert.rejects(memory.act("none", "keep"), /no fact/);
});

test("facts expire on time, unless frozen, and a restored one stays", async () => {
  const { memory, clock, ids } = await memoryOf({ text: "lunch", ttl: 60 }, { text: "lift", ttl: 60 }, "parking");
  await memory.act(ids[1], "freeze");
  clock.now += 59_999;
  assert.equal((await summary(memory))[0], "lunch: active");
  clock.now += 100;
  assert.deepEqual(await summary(memory), ["lunch: expired", "lift: frozen", "parking: active"]);
  await memory.act(ids[0], "restore");
  assert.equal((await summary(memory))[0], "lunch: active");
});

test("bad facts and events are refused whole", async () => {
  const { memory } = await memoryOf();
  await assert.rejects(memory.remember([{ text: "fine" }, { text: "x".repeat(4001) }]), /Fact 2: "text"/);
  await assert.rejects(memory.remember(Array(5001).fill({ text: "a" })), /up to 5000 facts/);
  await assert.rejects(memory.log({ text: " " }), /"text"/);
  assert.deepEqual((await memory.read()).ledger, []);
});

async function rejudged({ memory, models }, thresholds) {
  const [calls, { ledger }] = [models.calls.length, await memory.read()];
  Object.assign(memory.thresholds, thresholds);
  await memory.rejudge();
  const state = await memory.read();
  assert.equal(models.calls.length, calls);
  assert.deepEqual(state.ledger.slice(0, ledger.length), ledger);
  assert.deepEqual(revise(state, memory.thresholds), { events: [], facts: [] });
  return summary(memory);
}

test("new thresholds take a chain of verdicts back, and the old ones bring it again", async () => {
  const tried = await memoryOf("lunch");
  await tried.tell("lunch moved up");
  await tried.tell("lunch moved down");
  const before = await summary(tried.memory);
  assert.deepEqual(await rejudged(tried, { stale: 0.9 }), [
    "lunch: needs_review",
    "lunch moved up: withdrawn",
    "lunch moved down: withdrawn",
  ]);
  assert.deepEqual(
    waitingEvents(await tried.memory.read()).map(({ text }) => text),
    ["lunch moved down"],
  );
  assert.deepEqual(await rejudged(tried, { stale: 0.5 }), before);
});

test("a lower threshold stores the successor that was not stored before", async () => {
  const tried = await memoryOf("lunch");
  await tried.tell("lunch perhaps");
  assert.deepEqual(await rejudged(tried, { stale: 0.4, votes: 0 }), [
    "lunch: superseded -> lunch perhaps",
    "lunch perhaps: active",
  ]);
});

test("a report that becomes a command is undone, and a question that becomes a report waits", async () => {
  const tried = await memoryOf("lunch", "parking");
  await tried.tell("lunch ended");
  await tried.tell("parking ended?");
  assert.deepEqual(await rejudged(tried, { command: 0.2, hypothetical: 0.8 }), ["lunch: active", "parking: active"]);
  await tried.memory.catchUp(tried.models);
  assert.deepEqual(await summary(tried.memory), ["lunch: active", "parking: contradicted"]);
});

test("no threshold overrules a person", async () => {
  const tried = await memoryOf("lunch", "parking");
  await tried.tell("lunch perhaps");
  await tried.tell("parking moved");
  await tried.memory.act(tried.ids[0], "keep");
  await tried.memory.act(tried.ids[1], "restore");
  const before = await summary(tried.memory);
  assert.deepEqual(await rejudged(tried, { stale: 0.4, votes: 0 }), before);
  assert.deepEqual(await rejudged(tried, { similarity: 1.1 }), before);
});

test("a withdrawn successor stays withdrawn once a person has settled the fact", async () => {
  const tried = await memoryOf("lunch");
  await tried.tell("lunch moved");
  await rejudged(tried, { stale: 0.9 });
  await tried.memory.act(tried.ids[0], "keep");
  assert.deepEqual(await rejudged(tried, { stale: 0.5 }), ["lunch: active", "lunch moved: withdrawn"]);
});

const holdings = async ({ memory, store }) => JSON.stringify([await memory.export(), await store.keys("vectors")]);

test("a forgotten fact leaves only its rows, which export, import and new thresholds keep so", async () => {
  const tried = await memoryOf("lunch", "parking");
  await tried.tell("lunch moved to the secret room", { topic: null, source: "secret diary" });
  await tried.tell("lunch is still in the secret room");
  const { successorId } = (await tried.memory.read()).facts.get(tried.ids[0]);
  const before = await summary(tried.memory);
  const forgotten = await tried.memory.act(successorId, "forget");
  assert.doesNotMatch(await holdings(tried), /secret/);
  assert.equal((await tried.memory.read()).ledger.at(-1).verdict, "forget");

  const copy = await memoryOf();
  await copy.memory.import(JSON.parse(JSON.stringify(await tried.memory.export())));
  const after = ["lunch: superseded -> ", "parking: active", ": deleted"];
  assert.deepEqual(await rejudged(copy, { stale: 0.05, votes: 0 }), after);
  await assert.rejects(
    copy.memory.erase().then(() => copy.memory.bringBack(forgotten)),
    /has been replaced/,
  );

  await tried.memory.bringBack(forgotten);
  assert.deepEqual(await summary(tried.memory), before);
});

test("a fact that is forgotten while it is embedded is neither stored nor recalled", async () => {
  const tried = await memoryOf("secret lunch");
  async function embed(texts) {
    if (texts.includes("secret lunch")) await tried.memory.act(tried.ids[0], "forget");
    return tried.models.embed(texts);
  }
  assert.deepEqual(await tried.memory.recall("lunch", { ...tried.models, embed }), []);
  assert.doesNotMatch(await holdings(tried), /secret/);
});

test("restoring a fact retires whatever has taken its place", async () => {
  const { memory, tell, ids } = await memoryOf("lunch");
  await tell("lunch moved");
  await tell("lunch moved again");
  await memory.act(ids[0], "restore");
  assert.deepEqual(await summary(memory), [
    "lunch: active",
    "lunch moved: superseded -> lunch moved again",
    "lunch moved again: superseded -> lunch",
  ]);
});

test("a topic's letter case makes no difference", async () => {
  const { tell } = await memoryOf({ text: "lunch", topic: "Food" });
  assert.equal((await tell("lunch moved", { topic: "food" })).checks.length, 1);
});

test("a fact that is brought back does not stand beside the one that was restored in its place", async () => {
  const { memory, tell, ids } = await memoryOf("lunch");
  const forgotten = await memory.act((await tell("lunch moved")).event.successorId, "forget");
  await memory.act(ids[0], "restore");
  await memory.bringBack(forgotten);
  assert.deepEqual(await summary(memory), ["lunch: active", "lunch moved: superseded -> lunch"]);
});
