import assert from "node:assert/strict";
import { test } from "node:test";
import { readTool } from "../../web_template/lib/families/agent/tools.js";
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
  const own = await catalogue.add({ name: "a", description: "Mine" });
  catalogue.remove(shipped[1]);
  await catalogue.applyTo(model);
  assert.deepEqual(held, [own]);
  catalogue.reset();
  await catalogue.applyTo(model);
  assert.deepEqual(held, shipped);
});
