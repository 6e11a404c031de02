/** Calls `AgentModel` over the real queue, the agent family and a fake graph. Each case is a list of calls to a new model. */

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { TabshipError } from "../../../web_template/lib/errors.js";
import { create } from "../../../web_template/lib/families/agent/index.js";
import { AgentModel } from "../../../web_template/lib/families/agent/model.js";
import { answerCases, job } from "./job.js";

/** The twin of `fake_backbone` in support/js_agent.py. */
function fakeOutput(ids, width, salt, poison) {
  const data = new Float32Array(ids.length * width);
  let state = salt;
  ids.forEach((id, row) => {
    state = (state * 263 + id + 1) % 65521;
    for (let j = 0; j < width; j++) data[row * width + j] = (((state + j) ** 2 * (j + 3)) % 2003) / 1001 - 1;
    if (id === poison) data[row * width] = Number.NaN;
  });
  return { data, dims: [1, ids.length, width] };
}

const failure = new RangeError("the tool failed");

/** What JSON cannot carry is named in a case as `{"execute": name}`. */
const executors = (model, log) => ({
  async scripted(step, index) {
    log.executed.push([structuredClone(step), index]);
    step.call = "spoiled";
    await new Promise((resolve) => setTimeout(resolve));
    return job.results[index];
  },
  reentrant: async () => (await model.dispatch("again")).route,
  throwing() {
    throw failure;
  },
});

await answerCases(async (calls) => {
  const log = { fetches: 0, outputs: new Set(), executed: [] };
  const family = await create({
    meta: job.meta,
    target: "portable",
    async run({ input_ids }, names) {
      const ids = Array.from(input_ids.data, Number);
      for (const name of names) log.outputs.add(name);
      return { hidden: fakeOutput(ids, job.meta.d_model, 1, 1), logits: fakeOutput(ids, 256, 2, 2) };
    },
    readJson: async (name) => JSON.parse(await readFile(join(job.folder, name), "utf8")),
    async fetchAsset(name) {
      const fault = job.faults?.[log.fetches];
      log.fetches++;
      if (fault === "offline") throw new TabshipError("download", "The network is down.");
      const bytes = await readFile(join(job.folder, name));
      // At an odd offset, as a view into a larger buffer may be.
      return Uint8Array.from([0, ...bytes]).subarray(fault === "short" ? 5 : 1);
    },
  });
  const call = async ([method, ...args]) => structuredClone(await family[method](...structuredClone(args)));
  const model = new AgentModel({ call, warmUp() {} }, {}, job.meta);

  const replies = [];
  for (const [method, ...args] of calls) {
    if (args[1]?.execute) args[1].execute = executors(model, log)[args[1].execute] ?? args[1].execute;
    try {
      replies.push({ value: await (method === "probe" ? family : model)[method](...args) });
    } catch (error) {
      if (error !== failure && !(error instanceof TabshipError)) throw error;
      replies.push({ code: error.code ?? error.name, message: error.message });
    }
  }
  return { ...log, replies, outputs: [...log.outputs] };
});
