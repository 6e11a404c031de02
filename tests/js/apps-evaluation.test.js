import assert from "node:assert/strict";
import { test } from "node:test";
import { evaluate, readLabelledSet, Trial } from "../../web_template/apps/shared/evaluation/index.js";
import { auroc, coverageCurve, quantile } from "../../web_template/apps/shared/evaluation/metrics.js";
import { MAX_ROWS, splitsOf } from "../../web_template/apps/shared/evaluation/rows.js";
import { Checker, FLAG } from "../../web_template/apps/shared/fields.js";
import { TabshipError } from "../../web_template/lib/errors.js";

const evaluation = {
  id: "gate",
  parameters: [{ name: "gate", min: 0, max: 1, step: 0.05, value: 0.1 }],
  confusion: true,
  readRow(row) {
    const checker = new Checker();
    const read = checker.record(row, { right: FLAG }, "It");
    checker.finish("The row");
    return read;
  },
  async run({ p, fault }) {
    if (fault) throw new TabshipError(fault, "No.");
    return p;
  },
  judge: ({ right }, p, { gate }) => [
    {
      expected: "a",
      got: right ? "a" : "b",
      correct: right,
      confidence: p,
      acted: p >= gate,
      groups: { half: p < 0.5 ? "low" : "high" },
    },
  ],
};
const COPIES = 10;
const rowsOf = (split, wrong, right) =>
  [...wrong, ...right].flatMap((p, at) =>
    Array.from({ length: COPIES }, (_, copy) => ({
      id: `${split} ${at} ${copy}`,
      split,
      p,
      right: at >= wrong.length,
    })),
  );
const DEV = rowsOf("dev", [0.2, 0.42], [0.3, 0.62, 0.9]);

test("AUROC equals the count over all pairs, ties included", () => {
  const cases = Array.from({ length: 60 }, (_, at) => ({ score: (at * 7) % 11, positive: (at * at) % 7 < 2 }));
  const [yes, no] = [true, false].map((side) => cases.filter(({ positive }) => positive === side));
  const wins = yes.flatMap((a) => no.map((b) => (Math.sign(a.score - b.score) + 1) / 2));
  assert.equal(auroc(cases), wins.reduce((a, b) => a + b) / wins.length);
  assert.equal(auroc(yes), null);
});

test("the curve takes equal confidences together, and quantiles go by rank", () => {
  const judgements = [0.5, 0.9, 0.5, 0.1].map((confidence, at) => ({ confidence, correct: at < 2 }));
  assert.deepEqual(
    coverageCurve(judgements).flatMap(({ coverage, accuracy }) => [coverage, accuracy]),
    [0.25, 1, 0.75, 2 / 3, 1, 0.5],
  );
  assert.deepEqual([quantile([30, 4, 100], 0.5), quantile([30, 4, 100], 0.95), quantile([], 0.5)], [30, 100, null]);
});

test("thresholds come from one split, and the figures from the other", async () => {
  const results = await evaluate(evaluation, null, null, [...DEV, ...rowsOf("test", [0.8, 0.1], [0.7, 0.2])]);
  const { thresholds, fit, test: tested } = results.fitted;
  assert.deepEqual([thresholds, fit.coverage, fit.actedAccuracy], [{ gate: 0.55 }, 0.4, 1]);
  assert.deepEqual([tested.count, tested.coverage, tested.actedAccuracy], [40, 0.5, 0.5]);
  assert.deepEqual(results.inForce.all.confusion, { answers: ["a", "b"], rows: [{ expected: "a", counts: [50, 40] }] });
  assert.deepEqual(
    tested.breakdowns[0].groups.flatMap(({ value, coverage }) => [value, coverage]),
    ["high", 1, "low", 0],
  );
  const other = await evaluate(evaluation, null, null, [...DEV, ...rowsOf("test", [0.99], [0.01])]);
  assert.deepEqual(other.fitted.thresholds, thresholds);
});

test("the cap on errors, an app's own cost and a fixed parameter each steer the fit", async () => {
  async function fitted(changes, errorCap) {
    const trial = new Trial({ ...evaluation, ...changes }, null, [...DEV, ...rowsOf("test", [], [0.5])]);
    while (!trial.isDone) await trial.advance(null);
    return trial.fit(errorCap)?.gate;
  }
  assert.equal(await fitted({}, 0.25), 0.3);
  assert.equal(await fitted({}, 0.4), 0.1);
  assert.equal(await fitted({ cost: (all) => Math.abs(all.filter(({ acted }) => acted).length - COPIES) }, 0.4), 0.8);
  assert.equal(await fitted({ parameters: [] }, 0), undefined);
});

test("nothing is fitted without a test split, and only a refusal of the input is set aside", async () => {
  const results = await evaluate(evaluation, null, null, [...DEV, { id: "long", split: "test", fault: "input" }]);
  assert.deepEqual([results.fitted, results.refused], [null, [{ id: "long", refusal: "No." }]]);
  assert.equal(results.inForce.all.count, DEV.length);
  await assert.rejects(evaluate(evaluation, null, null, [{ id: "lost", fault: "backend" }]), /No\./);
});

test("nothing is fitted on a handful of rows", async () => {
  const tested = rowsOf("test", [0.1], [0.9]);
  assert.equal((await evaluate(evaluation, null, null, [...DEV.slice(0, 9), ...tested])).fitted, null);
  assert.notEqual((await evaluate(evaluation, null, null, [...DEV.slice(0, 10), ...tested])).fitted, null);
});

test("rows without a split are halved, whatever their order", () => {
  const rows = Array.from({ length: 40 }, (_, at) => ({ id: `row ${at}` }));
  const splits = splitsOf(rows);
  assert.equal(splits.filter((split) => split === "fit").length, 20);
  assert.equal(new Set(splits.slice(0, 10)).size, 2);
  assert.deepEqual(splitsOf(rows.toReversed()), splits.toReversed());
});

test("every fault of a labelled set is reported", () => {
  const read = (rows) => readLabelledSet(evaluation, { name: "set.json", text: JSON.stringify(rows) }, null);
  assert.deepEqual(read([{ right: true, split: "dev" }]), [{ right: true, id: "row 1", split: "dev" }]);
  const faulty = [{ id: 1, right: true }, { id: 1, right: true }, 7, { right: "yes" }, { right: true, split: "val" }];
  assert.throws(() => read(faulty), /Row 2: .*taken.*\nRow 3: .*object.*\nRow 4: .*true or false.*\nRow 5: "split"/);
  assert.throws(() => read([]), /has 0 rows/);
  assert.throws(() => read(Array(MAX_ROWS + 1).fill({})), /has 2001 rows/);
});
