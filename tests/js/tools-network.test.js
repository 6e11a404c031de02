/** The network tools and users' own, against the mocks of support/mock_services.py. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { builtinTools, declarationProblems, declaredTool } from "../../web_template/apps/tools/index.js";
import { startMockServices } from "./helpers/mock-services.js";

const BASE = await startMockServices();
assert.match(BASE, /^http:\/\/127\.0\.0\.1:/);
const bases = { wikipedia: BASE, wikidata: BASE, forecast: BASE, geocoding: BASE };
const refusal = (message) => ({ name: "ToolError", message });
const run = (id, args, options, context) =>
  builtinTools({ bases, ...options })
    .find((tool) => tool.id === id)
    .run(args, context);
const SEARCHES = {
  Wikipedia: (topic, ...rest) => run("wiki_lookup", { topic }, ...rest),
  Wikidata: (entity, ...rest) => run("wikidata_fact", { entity, property: "capital" }, ...rest),
  "Open-Meteo": (place, ...rest) => run("weather", { place, when: "now" }, ...rest),
};

test("Wikipedia gives the best-ranked page that is an article", async () => {
  assert.deepEqual(await SEARCHES.Wikipedia("Orrin"), {
    text: "Orrin (river): The Orrin is a river. It is 40 km long.",
    sources: [{ title: "Wikipedia: Orrin (river)", url: `${BASE}/wiki/Orrin_(river)` }],
  });
  for (const topic of ["Nothing & more", "Blank"])
    await assert.rejects(SEARCHES.Wikipedia(topic), refusal(/no article/));
  await assert.rejects(SEARCHES.Wikipedia("refused"), refusal("Wikipedia refused: Search is currently too busy."));
});

test("Wikidata gives the value that holds now, from the first namesake that has one", async () => {
  for (const [property, value] of Object.entries({
    capital: "Port Selwy",
    currency: "Veld mark",
    population: "91000",
    height: "312 metre",
    "date founded": "1987",
    "date of birth": "0044-03-15 BCE",
  })) {
    assert.equal((await run("wikidata_fact", { entity: "Veldany", property })).text, `Veldany, ${property}: ${value}`);
  }
  assert.equal((await SEARCHES.Wikidata("Veldany")).sources[0].title, "Wikidata: Veldany (country)");
  // Veldany Minor has both, and is among the search's results.
  for (const property of ["author", "official language"]) {
    await assert.rejects(run("wikidata_fact", { entity: "Veldany", property }), refusal(/has no .* for “Veldany”/));
  }
  await assert.rejects(SEARCHES.Wikidata("Nowhere"), refusal(/nothing named “Nowhere”/));
  await assert.rejects(SEARCHES.Wikidata("refused"), refusal(/Wikidata refused/));
});

test("Wikidata's dates keep their precision and calendar, and a list that is cut says so", async () => {
  const fact = (property) => run("wikidata_fact", { entity: "veldany min", property });
  for (const [property, value] of Object.entries({
    "date of birth": "1642-12-25 (Julian calendar)",
    "date founded": "12th century, 13th century, 1980s",
    "official language": "Port Selwy, Old Selwy, Veld mark, metre and 1 more",
    country: "Port Selwy",
  })) {
    assert.equal((await fact(property)).text, `Veldany Minor, ${property}: ${value}`);
  }
  await assert.rejects(fact("capital"), refusal(/has no capital/));
});

test("Open-Meteo's zeros are values and its nulls are not", async () => {
  for (const [when, text] of Object.entries({
    now: "clear, 0 °C, wind 12.5 km/h",
    today: "overcast, low 4 °C, high 11 °C, 0% chance of rain or snow",
    tomorrow: "light rain, low -1.5 °C, high 7 °C, 80% chance of rain or snow",
    "this week": "at worst thunderstorms, low -1.5 °C, high 15 °C, 90% chance of rain or snow",
  })) {
    assert.equal((await run("weather", { place: "port selwy", when })).text, `Port Selwy (Veldany) ${when}: ${text}`);
  }
  for (const region of ["North Cape", "NC"]) {
    assert.match((await SEARCHES["Open-Meteo"](`Port Selwy, ${region}`)).text, /^Port Selwy \(North Cape, Ostrel\)/);
  }
  assert.match((await SEARCHES["Open-Meteo"]("Port Selwy, UK")).text, /^Port Selwy \(United Kingdom\)/);
  for (const [place, message] of [
    ["Nowhere", /knows no place/],
    ["Port Selwy, Atlantis", /knows no place/],
    ["Off The Map", /refused: Latitude must be/],
    ["Rationed", /refused: Minutely API request limit/],
    ["Unmodelled", /has no forecast/],
  ]) {
    await assert.rejects(SEARCHES["Open-Meteo"](place), refusal(message));
  }
});

for (const [service, search] of Object.entries(SEARCHES)) {
  test(`a fault of ${service} is an error that names it`, async () => {
    const offline = { fetch: () => Promise.reject(new TypeError("Failed to fetch")) };
    for (const [term, what, options] of [
      ["busy", "has had too many requests"],
      ["down", "answered with HTTP 503"],
      ["portal", "did not answer in JSON"],
      ["endless", "sent more than 2 MB"],
      ["silent", "did not answer within 0.05 s", { timeoutMs: 50 }],
      ["Orrin", "could not be reached", offline],
    ]) {
      await assert.rejects(search(term, options), refusal(new RegExp(`^${service} ${what}`)));
    }
  });
}

test("a request carries no cookies or referrer, and the caller can abort it", async () => {
  const stop = new AbortController();
  let sent;
  function spy(url, init) {
    sent = init;
    queueMicrotask(() => stop.abort());
    return fetch(url, init);
  }
  await assert.rejects(SEARCHES.Wikipedia("silent", { fetch: spy }, { signal: stop.signal }), { name: "AbortError" });
  assert.deepEqual([sent.credentials, sent.referrerPolicy], ["omit", "no-referrer"]);
});

const own = (fields) => ({
  id: "orders",
  whenToUse: "the state of an order",
  slots: [{ name: "order", instruction: "the order", kinds: ["code"] }],
  reply: "Order {{order}}",
  ...fields,
});

test("a declared table is matched whatever the case, and values stay text", async () => {
  const table = [{ order: "A-1.5", state: "{{order}}" }, { order: "A-15", state: "sent" }, { order: 7 }];
  const tool = declaredTool(own({ table, reply: "{{order}} is {{row.state}}" }));
  assert.equal((await tool.run({ order: "a-15" })).text, "a-15 is sent");
  assert.equal((await tool.run({ order: "A-1.5" })).text, "A-1.5 is {{order}}");
  await assert.rejects(tool.run({ order: "B-2" }), refusal("No row has order “B-2”."));
  await assert.rejects(tool.run({ order: "7" }), refusal(/there is no “row.state”/));
});

test("a declared request encodes its arguments, and a POST is always a side effect", async () => {
  const request = { url: `${BASE}/shop/orders/{{order}}` };
  const get = declaredTool(own({ request, reply: "{{response.order.id}}: {{response.order.items.0.state}}" }));
  assert.equal((await get.run({ order: "a/b?c#d" })).text, "a/b?c#d: packed");
  await assert.rejects(get.run({ order: "none" }), refusal(/HTTP 404/));
  await assert.rejects(get.run({ order: ".." }), refusal(/cannot be part of an address/));
  const post = declaredTool(own({ request: { url: `${BASE}/shop/returns`, method: "POST" }, sideEffect: false }));
  assert.deepEqual([get.sideEffect, post.sideEffect], [false, true]);
  assert.equal((await post.run({ order: "A-1" })).text, "Order A-1");
});

test("each fault in a declaration is found", () => {
  const slot = { name: "order", instruction: "the order" };
  assert.deepEqual([...declarationProblems(own())], []);
  for (const [fields, problem] of [
    [{ id: "two words" }, /"id"/],
    [{ whenToUse: "" }, /"whenToUse"/],
    [{ sideEffect: "yes" }, /"sideEffect"/],
    [{ side_effect: true }, /"side_effect" is not a field/],
    [{ reply: undefined }, /"reply" must/],
    [{ reply: "{{row.state}}" }, /which is no slot/],
    [{ slots: "order" }, /"slots"/],
    [{ slots: [slot] }, /either "fixed"/],
    [{ slots: [{ ...slot, kinds: ["colour"] }] }, /"kinds"/],
    [{ slots: [{ ...slot, kinds: [] }] }, /"kinds"/],
    [{ slots: [{ ...slot, fixed: ["a", "NONE"] }] }, /"fixed"/],
    [{ slots: [...own().slots, ...own().slots] }, /is taken/],
    [{ table: [{ state: "sent" }] }, /needs a column/],
    [{ table: Array(10_001).fill({ order: 1 }) }, /1 to 10000/],
    [{ table: [{ order: 1 }], request: { url: BASE } }, /not both/],
    [{ request: { url: "https://{{order}}.example/" } }, /fixed host/],
    [{ request: { url: "http://shop.example/" } }, /https/],
    [{ request: { url: BASE, method: "DELETE" } }, /"method"/],
  ]) {
    assert.match([...declarationProblems(own(fields))].join("\n"), problem);
  }
});
