import assert from "node:assert/strict";
import { test } from "node:test";
import { TabshipError } from "../../web_template/lib/errors.js";
import { readTool } from "../../web_template/lib/families/agent/tools/definitions.js";
import { Catalogue } from "../../web_template/playground/agent/catalogue.js";

const toolOf = (name, description) => readTool({ name, description });

test("a reset brings the shipped tools back to a model that holds only a namesake", async () => {
  const shipped = [toolOf("a", "Shipped"), toolOf("b", "Shipped")];
  let held = shipped;
  const model = {
    addTool(tool) {
      assert.ok(held.every(({ name }) => name !== tool.name));
      held = [...held, tool];
    },
    removeTool(name) {
      assert.ok(held.length > 1, "A model needs a tool.");
      held = held.filter((tool) => tool.name !== name);
    },
  };
  const catalogue = new Catalogue({ use: (task) => task(model) }, { tools: shipped });
  catalogue.remove(shipped[0]);
  const { added } = await catalogue.add({ name: "a", description: "Mine" });
  catalogue.remove(shipped[1]);
  await catalogue.applyTo(model);
  assert.deepEqual(held, added);
  catalogue.reset();
  await catalogue.applyTo(model);
  assert.deepEqual(held, shipped);
});

test("a pasted catalogue adds the tools that can be called, and names each of the others", async () => {
  const model = {
    addTool({ name }) {
      if (name === "twin") throw new TabshipError("input", "The model refuses twin.");
    },
  };
  const catalogue = new Catalogue({ use: (task) => task(model) }, { tools: [toolOf("a", "Shipped")] });
  const blob = { name: "blob", inputSchema: { properties: { data: { type: "object" } }, required: ["data"] } };
  const tools = [{ name: "a" }, blob, { name: "twin" }, { name: "b" }];
  const { added, leftOut } = await catalogue.add({ jsonrpc: "2.0", id: 1, result: { tools } });
  assert.deepEqual(added, [toolOf("b", "")]);
  assert.match(leftOut.join(" "), /“a” already.* Tool 2 \(blob\) can never be called: in `data`.* refuses twin/);
  await assert.rejects(catalogue.add(blob), /The tool \(blob\) can never be called/);
  await assert.rejects(catalogue.add({ jsonrpc: "2.0", error: { message: "No session" } }), /No session/);
});
