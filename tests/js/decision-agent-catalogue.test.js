/** OpenAI's and MCP's definitions as the apps' own tools. */

import assert from "node:assert/strict";
import { test } from "node:test";
import * as z from "zod";
import { prepare as prepareChat } from "../../web_template/apps/chat/headless.js";
import { prepare } from "../../web_template/apps/decision-agent/headless.js";
import { readToolFiles, runAgent, toolbox } from "../../web_template/apps/decision-agent/index.js";
import { scriptedModel } from "./helpers/decision-agent-script.js";

const fileOf = (value) => ({ name: "mine.json", text: JSON.stringify(value) });
const defined = (name, type, more) => ({ name, description: "Do it.", inputSchema: z.toJSONSchema(type), ...more });
const Place = z.object({ city: z.string() });
const Trip = z.object({
  kind: z.literal("train"),
  from: Place,
  to: Place,
  seats: z.int().max(9),
  flexible: z.boolean(),
  fare: z.enum(["first", "second"]).default("second"),
  note: z.string().nullable(),
  coupon: z.string().optional(),
});
const TOOLS = [
  defined("book-trip", z.object({ trip: Trip }), { request: { url: "https://rail.example/trips", method: "POST" } }),
  defined("store", z.object({ data: z.record(z.string(), z.number()) })),
  defined("weather", Place),
  defined("route", z.object({ stop: z.union([Place, z.object({ id: z.int() })]) })),
  defined("wide", z.object(Object.fromEntries([..."abcde"].map((name) => [name, z.string()])))),
  defined("forget", z.object({ places: z.array(Place) }), { annotations: { destructiveHint: true } }),
  defined("time", z.object({})),
];
const REPLY = fileOf({ jsonrpc: "2.0", id: 1, result: { tools: TOOLS } });

test("a catalogue's usable tools are bundled, and each of the others is named with its cause", async () => {
  const { content, hosts, warnings } = await prepare([REPLY]);
  assert.deepEqual(
    content.tools.map(({ id, sideEffect }) => [id, sideEffect]),
    [
      ["book_trip", false],
      ["forget", true],
      ["time", false],
    ],
  );
  assert.ok(hosts.includes("https://rail.example"));
  const causes = [
    /2 \(store\).*names no fields/,
    /3 \(weather\).*this name/,
    /4 \(route\).*several forms/,
    /5 \(wide\).*5 values/,
    /nothing runs forget, time/,
  ];
  assert.equal(warnings.length, causes.length);
  for (const [i, cause] of causes.entries()) assert.match(warnings[i], cause);
  assert.match((await prepareChat([REPLY])).warnings.join(" "), /7 \(time\) can never be called/);

  const many = Array.from({ length: 9 }, (_, n) => ({ type: "function", function: { name: `t${n}` } }));
  assert.match(readToolFiles([fileOf(many)]).warnings[0], /9 \(t8\).*the limit/);
  assert.throws(() => readToolFiles([fileOf([TOOLS[1]])]), { code: "input", message: /\(store\) can never be called/ });
});

test("slots are sent as the nested, typed arguments that the schema asks for, or not at all", async (context) => {
  const sent = [];
  context.mock.method(globalThis, "fetch", async (_, { body }) => {
    sent.push(JSON.parse(body));
    return Response.json({ booked: true });
  });
  // As the site stores them.
  const tools = toolbox(JSON.parse(JSON.stringify(readToolFiles([REPLY]).tools)));
  const args = { trip_from_city: "Oslo", trip_to_city: "Bergen", seats: "2", flexible: "no" };
  assert.equal((await tools[0].run(args)).text, '{"booked":true}');
  await assert.rejects(tools[0].run({ ...args, seats: "12" }), /“12” does not fit trip.seats/);
  const [from, to] = [{ city: "Oslo" }, { city: "Bergen" }];
  assert.deepEqual(sent, [
    { trip: { kind: "train", from, to, seats: 2, flexible: false, fare: "second", note: null } },
  ]);
  Trip.parse(sent[0].trip);

  const model = scriptedModel([{ tool: "forget", args: { city: "Oslo" } }, { met: 1 }]);
  const { answer } = await runAgent("Forget the trip to Oslo", { model, tools, confirm: () => true });
  assert.equal(answer.text, 'Nothing was run. The arguments are {"places":[{"city":"Oslo"}]}');
});
