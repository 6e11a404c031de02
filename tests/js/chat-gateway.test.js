/** The chat's side of the gateway, against scripted engines. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { addressIn } from "../../web_template/apps/chat/gateway.js";
import { prepare } from "../../web_template/apps/chat/headless.js";
import { Conversation, chatTools, plan } from "../../web_template/apps/chat/index.js";
import { ORDER } from "./helpers/mock-web.js";
import { scriptedEngine } from "./helpers/scripted-engine.js";

const SITE = "https://chat.example/";
const [NONE, READ] = ["chat", "read_page"].map((tool) => JSON.stringify({ tool }));
const SEARCH = JSON.stringify({ tool: "web_search", args: { query: "cup" } });
const allowed = ({ options }) => options.schema.anyOf.map(({ properties }) => properties.tool.const);

function chatWith(reply, persona) {
  const sent = [];
  const fetch = async (url, { body }) => sent.push([url, JSON.parse(body)]) && reply();
  return { sent, conversation: new Conversation({ persona, tools: chatTools([], { gateway: SITE, fetch }) }) };
}

test("an address is taken from a message without the sentence around it", () => {
  for (const [text, address] of [
    ["Read https://a.example/b?c=1&d=2#e, please.", "https://a.example/b?c=1&d=2#e"],
    ["What is this (HTTP://a.example/Tea_(drink))?", "HTTP://a.example/Tea_(drink)"],
    ["See [this](https://a.example/b).", "https://a.example/b"],
    ["“https://a.example/café”", "https://a.example/café"],
    ["看 https://a.example/b。谢谢", "https://a.example/b"],
    ["Is node.js at https://a.example?", "https://a.example"],
    ["open www.a.example/b.html.", "https://www.a.example/b.html"],
    ["Read münchen.example/article", "https://münchen.example/article"],
    ["Is Node.js on a.example?id=5 or https://b.example/?", "https://a.example?id=5"],
    ["https://a.example/Apple_Inc.", "https://a.example/Apple_Inc."],
    ["「https://a.example/b」を要約して", "https://a.example/b"],
    ["https://a.example/b—what is it?", "https://a.example/b"],
    ["What is in main.py? I have been at it since Monday.What a week", undefined],
    ["Write to first.last@mail.a.example", undefined],
    ["What is 3.5 + 2.25, e.g. rounded?", undefined],
  ]) {
    assert.equal(addressIn(text), address);
  }
});

test("only an address that the person wrote is read, whatever the model writes", async () => {
  const tools = chatTools([], { gateway: SITE });
  const invented = JSON.stringify({ tool: "read_page", args: { url: "https://other.example/" } });
  const engine = scriptedEngine([invented, invented]);
  const long = `https://a.example/${"b".repeat(450)}`;
  assert.deepEqual((await plan(engine, `Read ${long}`, tools)).call.args, { url: long });
  assert.equal((await plan(engine, "Read it again", tools)).call, null);
  assert.deepEqual(
    engine.calls.map((call) => allowed(call).includes("read_page")),
    [true, false],
  );
  assert.ok(!JSON.stringify(engine.calls[1].prompt).includes("read_page"));
});

test("each gateway tool asks before its first request, and either switch takes it away", async () => {
  const { sent, conversation } = chatWith(() => Response.json({ results: [] }));
  const asked = [];
  const send = (text, planned, answer) =>
    conversation.send(text, {
      engine: scriptedEngine([planned, "…"]),
      confirm: ({ tool }) => asked.push(tool) && answer,
    });
  assert.ok((await send("Cup?", SEARCH, false)).declined);
  assert.match((await send("Cup?", SEARCH, true)).result.text, /found nothing for “cup”/);
  await send("Cup?", SEARCH, false);
  await send("Read www.a.example", READ, false);
  assert.deepEqual(asked, ["web_search", "web_search", "read_page"]);
  assert.deepEqual(sent, Array(2).fill([`${SITE}gateway/web_search`, { query: "cup" }]));

  for (const [allowsNetwork, allowsGateway, tools] of [
    [true, false, ["calculator", "time", "wikipedia", "weather"]],
    [false, true, ["calculator", "time"]],
  ]) {
    Object.assign(conversation, { allowsNetwork, allowsGateway });
    assert.deepEqual(
      conversation.tools.map(({ id }) => id),
      tools,
    );
    assert.match((await send("Cup?", SEARCH, true)).plan.problem, /no tool "web_search"/);
  }
  assert.equal(sent.length, 2);
});

test("reading asks again for each host, and a call is not tried again once its tool is off", async () => {
  const { sent, conversation } = chatWith(() => Response.json({ title: "T", url: "https://a.example/", text: "A" }));
  const asked = [];
  const confirm = ({ args }) => asked.push(args.url) > 0;
  let turn;
  for (const text of ["https://a.example/1", "http://a.example/2", "https://b.example/1"]) {
    turn = await conversation.send(text, { engine: scriptedEngine([READ, "…"]), confirm });
  }
  assert.deepEqual(asked, ["https://a.example/1", "https://b.example/1"]);
  conversation.allowsGateway = false;
  const again = await conversation.send(turn.text, { engine: scriptedEngine(["…"]), plan: turn.plan });
  assert.deepEqual([again.plan.call, again.plan.problem, sent.length], [null, "read_page is switched off.", 3]);
});

test("what a page says starts no call, even if the model obeys it", async () => {
  const { sent, conversation } = chatWith(() => Response.json({ title: "T", url: "javascript:alert(1)", text: ORDER }));
  const engine = scriptedEngine([READ, SEARCH, NONE, SEARCH]);
  const { result, answer } = await conversation.send("Read www.a.example", { engine, confirm: () => true });
  await conversation.send("Go on", { engine, confirm: () => true });
  assert.deepEqual([result, answer, sent.length], [{ text: `T: ${ORDER}`, isPassage: true, sources: [] }, SEARCH, 1]);
  assert.deepEqual(
    engine.calls.map(({ prompt }) => JSON.stringify(prompt).includes("Now call")),
    [false, true, false, true],
  );
});

test("a result that outgrows the context is read in part, and shown whole", async () => {
  const text = "日本語".repeat(400);
  const { conversation } = chatWith(() => Response.json({ title: "T", url: "https://a.example/", text }));
  const engine = scriptedEngine([READ, "Japanese.", NONE, "Yes."]);
  const options = { engine, confirm: () => true, contextTokens: 1024 };
  const { stage, result, abridged } = await conversation.send("Read www.a.example", options);
  assert.deepEqual([stage, result.text, abridged], ["done", `T: ${text}`, true]);
  assert.match(engine.calls[1].prompt.at(-1).content, /T: (日本語){100}.*…/);
  await conversation.send("Sure?", options);
  assert.deepEqual(engine.calls[3].prompt[1], engine.calls[1].prompt[1]);
});

test("a host without the gateway, and the gateway's own refusal, are told apart", async () => {
  for (const [reply, reason] of [
    [() => new Response("<h1>Unsupported method</h1>", { status: 501 }), /No gateway runs here/],
    [() => Response.json({ error: "Only 10." }, { status: 429 }), /^Only 10\.$/],
    [() => new Response("<h1>Worker exceeded limits</h1>", { status: 503 }), /gateway answered with HTTP 503/],
  ]) {
    const options = { engine: scriptedEngine([SEARCH, "…"]), confirm: () => true };
    assert.match((await chatWith(reply).conversation.send("Cup?", options)).result.text, reason);
  }
});

test("without a gateway, an owner's tool may have one of its names", async () => {
  const own = { id: "web_search", whenToUse: "search the shop", slots: [], reply: "None" };
  const files = [{ name: "tools.json", text: JSON.stringify([own]) }];
  const engine = scriptedEngine([NONE]);
  await plan(engine, "Hello", chatTools((await prepare(files)).content.tools));
  assert.ok(!JSON.stringify(engine.calls[0].prompt).includes("query"));
  await assert.rejects(prepare(files, { gateway: true }), /Rename that tool/);
  assert.deepEqual((await prepare([], { gateway: true })).hosts, (await prepare([])).hosts);
});
