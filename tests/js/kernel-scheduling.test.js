import assert from "node:assert/strict";
import { test } from "node:test";
import { Caches } from "../../web_template/lib/engines/kernels/caches.js";
import { Pace } from "../../web_template/lib/engines/kernels/submissions.js";
import { runAll } from "../../web_template/lib/families/batches.js";
import { Lookahead } from "../../web_template/lib/families/chat/lookahead.js";
import { Turns } from "../../web_template/lib/worker/turns.js";

function clock(t) {
  const time = { now: 0 };
  t.mock.method(performance, "now", () => time.now);
  return time;
}

test("caches hold little more than their tokens, and a large one is not kept as a spare", () => {
  globalThis.GPUBufferUsage = {};
  const live = new Set();
  function createBuffer({ size }) {
    const buffer = { size, destroy: () => live.delete(buffer) };
    live.add(buffer);
    return buffer;
  }
  const device = { limits: { maxBufferSize: 2 ** 28, maxStorageBufferBindingSize: 2 ** 27 }, createBuffer };
  const caches = new Caches(device, { memories: [{ kind: "history", width: 1, lead: 0 }] });
  const tokensHeld = () => [...live].reduce((total, { size }) => total + size / 4, 0);
  const long = caches.extended(null, 2100).present;
  assert.equal(tokensHeld(), 2304);
  long.dispose();
  assert.equal(tokensHeld(), 0);
  caches.extended(null, 1000).present.dispose();
  caches.extended(null, 10);
  assert.equal(tokensHeld(), 256);
});

test("time in the queue does not make a GPU seem slow", (t) => {
  const [time, pace] = [clock(t), new Pace()];
  for (const end of Array.from({ length: 20 }, () => pace.begin())) {
    time.now += 10;
    end(1e10);
  }
  assert.equal(pace.maxWork, 1e10);
});

test("a slow device is sent few runs ahead, a fast one many, and none long after a failure", async (t) => {
  const time = clock(t);
  async function mostUnderWay(runMs, fails = false) {
    let [started, finished, most, tail] = [0, 0, 0, Promise.resolve()];
    const all = runAll(
      Array(100).fill([0]),
      () => {
        most = Math.max(most, ++started - finished);
        tail = tail.then(async () => {
          await new Promise(setImmediate);
          finished++;
          time.now += runMs;
        });
        return fails ? Promise.reject(new Error("no")) : tail;
      },
      new Turns("webgpu"),
    );
    await (fails ? assert.rejects(all) : all);
    return most;
  }
  assert.deepEqual([await mostUnderWay(2000), await mostUnderWay(1, true)], [8, 8]);
  assert.ok((await mostUnderWay(1)) > 40);
});

test("guesses that are always wrong soon cost no runs", async () => {
  const lookahead = new Lookahead();
  let [runs, past] = [0, {}];
  async function extendAhead(_past, feeds) {
    runs += feeds.length;
    return feeds.map(() => ({ guess: 1, present: { dispose() {} } }));
  }
  for (let token = 0; token < 100; token++) {
    past = (lookahead.take(past, [2]) ?? (await lookahead.read(extendAhead, past, [2], { room: 99 }))).present;
  }
  assert.equal(runs, 101);
});
