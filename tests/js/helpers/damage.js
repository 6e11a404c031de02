/** Arbitraries that start from sound input, since random text seldom gets past a parser's first line. */

import assert from "node:assert/strict";
import fc from "fast-check";

const RUNS = Number(process.env.PROPERTY_RUNS ?? 300);
// It catches a parser that all but hangs, and is far above any honest case's time.
const DEADLINE_MS = 10_000;
const LONG = 50_000;
const DELETED = Symbol("deleted");
const AWKWARD = ["", " ", "\0", "\ud800", "__proto__", "constructor", "{{", "é".repeat(LONG), -1, 0, 1e308, 0.5];
const INSERTS = [..."\"'\\,:<>/&{}[]()%^-e.\n\0\ud800", ...[..."[(<9 -a", "<a>", '{"a":'].map((x) => x.repeat(LONG))];

function* paths(value, path) {
  yield path;
  if (value === Object(value)) for (const key of Object.keys(value)) yield* paths(value[key], [...path, key]);
}

const at = (value, path) => path.reduce((inner, key) => inner?.[key], value);

/** `document` with a few values deleted, replaced, or copied from elsewhere in it, which makes cycles of ids. */
export function damagedJson(document) {
  const place = fc.constantFrom(...paths(document, ["0"]));
  const value = fc.oneof(
    fc.constantFrom(DELETED, null, true, [], {}, [null], { toString: 1 }),
    fc.constantFrom(...AWKWARD),
    fc.jsonValue({ maxDepth: 2 }),
    place.map((path) => at([document], path)),
  );
  return fc.array(fc.tuple(place, value), { minLength: 1, maxLength: 2 }).map((changes) => {
    const holder = [structuredClone(document)];
    for (const [path, next] of changes) {
      const [parent, key] = [at(holder, path.slice(0, -1)), path.at(-1)];
      if (parent !== Object(parent)) continue;
      if (next === DELETED) delete parent[key];
      else parent[key] = structuredClone(next);
    }
    return JSON.stringify(holder[0] ?? null);
  });
}

/** `text` with a few stretches replaced. */
export function damagedText(text) {
  const insert = fc.oneof(fc.constantFrom(...INSERTS), fc.string({ unit: "binary", maxLength: 3 }));
  return fc
    .array(fc.tuple(fc.nat(text.length), fc.nat(6), insert), { minLength: 1, maxLength: 3 })
    .map((cuts) => cuts.reduce((so, [from, length, put]) => so.slice(0, from) + put + so.slice(from + length), text));
}

/**
 * Gives `read` the sound input, a text or a document, and many damaged ones. Each must give a result, or throw
 * one of `Refusal` that says why.
 */
export async function holds(read, sound, Refusal) {
  const text = typeof sound === "string" ? sound : JSON.stringify(sound);
  await read(text);
  const damaged =
    sound === text ? damagedText(text) : fc.oneof({ arbitrary: damagedJson(sound), weight: 4 }, damagedText(text));
  let refusals = 0;
  const attempt = async (input) => {
    const startedAt = performance.now();
    try {
      await read(input);
    } catch (error) {
      if (!(error instanceof Refusal && error.message)) throw error;
      refusals++;
    }
    assert.ok(performance.now() - startedAt < DEADLINE_MS, "It took too long.");
  };
  await fc.assert(fc.asyncProperty(damaged, attempt), { seed: 1, numRuns: RUNS, endOnFailure: true });
  assert.ok(refusals > 0, "The damage does not reach the parser.");
}
