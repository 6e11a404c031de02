/** The gateway as it is built, in Cloudflare's runtime, with a stand-in for `fetch` that records its calls. */

import assert from "node:assert/strict";
import { after, afterEach, beforeEach, test } from "node:test";
import { deflateRawSync } from "node:zlib";
import { readLink, writeLink } from "../../web_template/apps/chat/index.js";
import { startGateway } from "./helpers/cloudflare.js";
import { KEY, MARKUP, ORDER, RESOLVER } from "./helpers/mock-web.js";

const SCRIPT = new URL("../../web_template/vendor/gateway.js", import.meta.url);
const SITE = "https://chat.example";
const SEARXNG = { SEARXNG_URL: "https://searx.example/find/", SEARXNG_AUTHORIZATION: `Basic ${KEY}` };
let calls;
let printed = "";
let visitors = 0;
const runtimes = [];

function start(options) {
  const handleRuntimeStdio = (...streams) => streams.map((stream) => stream.on("data", (text) => (printed += text)));
  const runtime = startGateway(SCRIPT, (call) => calls.push(call), { handleRuntimeStdio, ...options });
  runtimes.push(runtime);
  /** Each is a new visitor's, unless `headers` say otherwise. */
  async function post(action, fields, headers = { origin: SITE }, init = {}) {
    const visitor = { "cf-connecting-ip": `2001:db8:${(++visitors).toString(16)}::1` };
    const request = { method: "POST", headers: { ...visitor, ...headers }, body: JSON.stringify(fields), ...init };
    const response = await runtime.dispatchFetch(`${SITE}/gateway/${action}`, request);
    const text = await response.text();
    assert.ok(!text.includes(KEY));
    assert.equal(response.headers.get("access-control-allow-origin"), null);
    return { status: response.status, ...JSON.parse(text) };
  }
  return { runtime, post, read: (url) => post("read_page", { url }), search: (query) => post("web_search", { query }) };
}

const main = start({ bindings: { BRAVE_API_KEY: KEY } });
const other = start({ bindings: SEARXNG });
const fetched = () => calls.map(({ url }) => url).filter((url) => new URL(url).host !== RESOLVER);
const redirectTo = (to, status = 302) => `https://news.example/redirect?${new URLSearchParams({ to, status })}`;
const linkOf = (fields) => `#agent=${deflateRawSync(JSON.stringify({ version: 1, ...fields })).toString("base64url")}`;

function assertRefused(reply, status, reason) {
  assert.match(String(reply.error), reason);
  assert.equal(reply.status, status);
}

beforeEach(() => {
  calls = [];
});
afterEach(() => assert.equal(printed, "", "The gateway logged something."));
after(() => Promise.all(runtimes.map((runtime) => runtime.dispose())));

for (const [name, { search }] of Object.entries({ Brave: main, SearXNG: other })) {
  test(`${name} gives three results as text, and only those with web addresses`, async () => {
    assert.deepEqual(await search("who won & why?"), {
      status: 200,
      results: [
        { title: "Orrin Rovers win", url: "https://news.example/article", text: "They beat Selwy's team 3-1." },
        { title: "Cup history", url: "https://cup.example/", text: `${MARKUP} ${ORDER}` },
        { title: "No summary", url: "https://terse.example/", text: "" },
      ],
    });
    const [{ url, body, headers }] = calls;
    assert.equal(new URLSearchParams(body || new URL(url).search).get("q"), "who won & why?");
    if (name === "SearXNG") {
      assert.deepEqual([url, headers.authorization], ["https://searx.example/find/search", `Basic ${KEY}`]);
    }
    assert.deepEqual(await search("nothing"), { status: 200, results: [] });
  });

  test(`${name}'s errors are named, and its redirect is not followed`, async () => {
    assertRefused(await search("busy"), 429, new RegExp(`${name} has had too many requests`));
    assertRefused(await search("invalid"), 424, /HTTP 4(00|22)/);
    assertRefused(await search("down"), 424, /HTTP 503/);
    assertRefused(await search("portal"), 424, /did not answer with search results/);
    assertRefused(await search("moved"), 424, /HTTP 302/);
    assertRefused(await search("x".repeat(401)), 400, /over 400/);
    assert.equal(calls.length, 5);
  });
}

test("an owner's missing or wrong setting is named", async () => {
  assertRefused(await other.search("blocked"), 424, /engines did not answer/);
  for (const [bindings, reason] of [
    [{ BRAVE_API_KEY: `${KEY}-old` }, /set BRAVE_API_KEY again/],
    [{ SEARXNG_URL: "https://searx.example/html-only/search" }, /search\.formats/],
    [{ SEARXNG_URL: "searx.example" }, /SEARXNG_URL is not/],
    [{ ...SEARXNG, BRAVE_API_KEY: KEY }, /exactly one/],
  ]) {
    assertRefused(await start({ bindings }).search("a"), 503, reason);
  }
  calls = [];
  const bare = start({ compatibilityFlags: [], kvNamespaces: [] });
  assertRefused(await bare.search("a"), 503, /exactly one/);
  assertRefused(await bare.read("https://news.example/article"), 503, /global_fetch_strictly_public/);
  assertRefused(await bare.post("short_link", { fragment: linkOf({ name: "A" }) }), 503, /LINKS/);
  assert.deepEqual(calls, []);
});

test("a page gives the opening of its main text, and nothing of the visitor goes to it", async () => {
  const visitor = { origin: SITE, cookie: "id=visitor", authorization: "visitor", "user-agent": "visitor" };
  const { title, url, text } = await main.post("read_page", { url: redirectTo("/article", 308) }, visitor);
  assert.deepEqual([title, url], ["Salmon return to the Orrin", "https://news.example/article"]);
  assert.match(text, /^Salmon are back & spawning\. Anglers must release them\. The weir .*…$/);
  assert.ok(text.length <= 1200);
  assert.equal(fetched().length, 2);
  assert.doesNotMatch(JSON.stringify(calls), new RegExp(`visitor|2001:db8|${KEY}`));
});

test("pages are read as people really serve them", async () => {
  for (const [path, expected] of [
    ["bare", "No body tag. Second one two"],
    ["latin-header", "Café für 5 €"],
    ["latin-meta", "Café für 5 €"],
    ["utf-16", "Café für 5 €"],
    ["japanese", "日本"],
    ["plain", "a < b and <b>c"],
    ["unclosed", Array(120).fill("An item").join(" ")],
    ["inline", "It goes 3×10^8 m/s on the 1st day, through H2O."],
    ["refresh?to=/japanese", "日本"],
  ]) {
    assert.equal((await main.read(`http://news.example/${path}`)).text, expected);
  }
  assert.equal((await main.read("https://news.example/bare")).title, "Bare");
  assert.equal((await main.read("https://news.example/inline")).title, "Light");
  for (const path of ["many", "crowded", "deep"]) {
    assert.match((await main.read(`https://news.example/${path}`)).text, /^(The weir|words, and more words words)/);
  }
  assert.equal((await main.read("https://93.184.216.34/plain")).title, "93.184.216.34");
});

test("a page that cannot be read says why", async () => {
  for (const [url, status, reason] of [
    ["news.example/gone", 424, /HTTP 404/],
    ["news.example/pdf", 415, /neither HTML/],
    ["news.example/scripted", 424, /no text/],
    ["news.example/huge", 424, /more than 3 MB/],
    ["news.example/bottomless", 424, /too tangled/],
    ["missing.example/article", 424, /could not be found/],
    ["empty.example/article", 424, /could not be found/],
    ["unresolved.example/article", 424, /could not be found/],
  ]) {
    assertRefused(await main.read(`https://${url}`), status, reason);
  }
  assert.equal(fetched().length, 5);
  assertRefused(await main.read("https://news.example/loop"), 424, /more than 5 times/);
  assert.equal(fetched().length, 5 + 6);
});

test("no private, loopback or link-local address is fetched, not even after a redirect", async () => {
  const hosts = `127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 ①②⑦.0.0.1 127.0.0.1. 0.0.0.0 10.1.2.3 172.16.0.1
    192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 [::] [::1] [::ffff:127.0.0.1] [::127.0.0.1] [fe80::1] [fd00::1]
    [fec0::1] [64:ff9b::7f00:1] [2002:7f00:1::] localhost LOCALHOST. a.localhost intranet printer.local db.internal
    inside.example half.example six.example chat.example`.split(/\s+/);
  const others = [
    "ftp://news.example/article",
    "file:///article",
    "data:text/plain,a",
    "https://a:b@news.example/article",
    "http://news.example:6379/",
  ];
  for (const leadTo of [String, redirectTo, (url) => redirectTo(url).replace("redirect", "refresh")]) {
    const { read } = start();
    for (const url of [...hosts.map((host) => `http://${host}/article`), ...others]) {
      calls = [];
      const address = leadTo(url);
      const { status, error } = await read(address);
      assert.equal(status, others.includes(url) ? 400 : 403, `${url}: ${error}`);
      assert.deepEqual(fetched(), address === url ? [] : [address]);
    }
  }
  assertRefused(await other.read("the news"), 400, /not a web address/);
});

test("only the site's own pages are served", async () => {
  for (const [action, fields] of Object.entries({
    web_search: { query: "a" },
    read_page: { url: "https://news.example/article" },
    short_link: { fragment: linkOf({ name: "A" }) },
  })) {
    for (const headers of [
      {},
      { origin: "null" },
      { origin: "https://chat.example.other.example" },
      { origin: "https://a.chat.example", "sec-fetch-site": "same-site" },
    ]) {
      assertRefused(await main.post(action, fields, headers), 403, /own pages/);
    }
    assertRefused(await main.post(action, {}, { origin: SITE }, { method: "GET", body: null }), 405, /POST/);
    for (const body of ["", "{", "null", '{"query":7,"url":[],"fragment":" "}']) {
      assertRefused(await main.post(action, {}, { origin: SITE }, { body }), 400, /has no/);
    }
    assertRefused(await main.post(action, { ...fields, more: "x".repeat(33_000) }), 413, /over 32 KiB/);
  }
  assert.deepEqual(calls, []);
  // A browser that sends no referrer may send no origin either.
  const own = { origin: "null", "sec-fetch-site": "same-origin" };
  assert.equal((await main.post("web_search", { query: "a" }, own)).status, 200);
});

test("a host that never answers, or never finishes, is given up", async () => {
  const pages = ["silent", "stalled"].map((path) => main.read(`https://news.example/${path}`));
  for (const reply of await Promise.all([...pages, main.search("silent")])) assertRefused(reply, 424, /within 8 s/);
});

test("the rate is bounded for a visitor, in a burst and after a restart, and for everyone", async () => {
  const { runtime, post, search } = start({ bindings: { BRAVE_API_KEY: KEY } });
  const from = (address) => post("web_search", { query: "a" }, { origin: SITE, "cf-connecting-ip": address });
  const passed = async (replies) => (await Promise.all(replies)).filter(({ status }) => status === 200).length;
  assert.equal(await passed(Array.from({ length: 25 }, (_, at) => from(`2001:db8:ffff::${at + 1}`))), 10);
  assertRefused(await from("2001:db8:ffff::abc"), 429, /Only 10/);

  // What another instance in the data centre has counted.
  const cache = await (await runtime.getCaches()).open("tabship-rate");
  const counted = await cache.match(`${SITE}/gateway/web_search/everyone`);
  assert.ok((await counted.json()).count > 0);
  for (const [address, endsAt, status] of [
    ["198.51.100.1", Date.now() + 60_000, 429],
    ["198.51.100.2", Date.now() - 1, 200],
  ]) {
    const headers = { "cache-control": "max-age=60" };
    await cache.put(
      `${SITE}/gateway/web_search/${address}`,
      counted.constructor.json({ count: 10, endsAt }, { headers }),
    );
    assert.equal((await from(address)).status, status);
  }

  assert.equal(await passed(Array.from({ length: 95 }, () => search("a"))), 100 - 11);
  assert.equal(calls.length, 100);
});

test("a short link stores only an agent, shows its name as text, and leads to the long link", async () => {
  const persona = { name: `"><script>alert(1)</script>&`, emoji: "🦉", system: "A private prompt" };
  const { id } = await main.post("short_link", { fragment: linkOf({ ...persona, tools: ["more"] }) });
  const stored = await (await main.runtime.getKVNamespace("LINKS")).get(id);
  assert.deepEqual(await readLink(stored), await readLink(await writeLink(persona)));

  const response = await main.runtime.dispatchFetch(`${SITE}/s/${id}/`);
  const page = await response.text();
  assert.match(page, /og:title" content="🦉 &#34;&#62;&#60;script&#62;alert\(1\)&#60;\/script&#62;&#38;"/);
  assert.ok(page.includes(`href="/apps/chat/${stored}"`) && !page.includes(persona.system));
  assert.match(response.headers.get("content-security-policy"), /default-src 'none'/);
  for (const wrong of ["0".repeat(16), "", "x".repeat(600), encodeURIComponent(MARKUP)]) {
    const missing = await main.runtime.dispatchFetch(`${SITE}/s/${wrong}`);
    assert.deepEqual([missing.status, /<script|<img/.test(await missing.text())], [404, false]);
  }
});

test("a short link is refused where a long one is, and then nothing is stored", async () => {
  for (const [fragment, reason] of [
    ["https://elsewhere.example/", /not an agent's link/],
    [linkOf({ name: "Cut short" }).slice(0, -6), /cut short/],
    [linkOf({ name: "A", system: " ".repeat(10_000_000) }), /inflates/],
    [`#agent=${"a".repeat(24_001)}`, /over 24,000/],
    [linkOf({ name: "A", system: "x".repeat(4001) }), /4,000/],
    [linkOf({ name: "A", emoji: "<b>" }), /one emoji/],
    [linkOf({ name: "A", version: 2 }), /version 2/],
  ]) {
    assertRefused(await other.post("short_link", { fragment }), 400, reason);
  }
  assert.deepEqual((await (await other.runtime.getKVNamespace("LINKS")).list()).keys, []);
});
