/** WebLLM's own engine, which checks requests, streams and is interrupted, around a script in place of a model. */

import { MLCEngine } from "@mlc-ai/web-llm";

const MODEL = "SmolLM2-135M-Instruct-q0f32-MLC";

function createLock() {
  const releases = [];
  let last = Promise.resolve();
  return {
    acquire() {
      const free = last;
      last = new Promise((release) => releases.push(release));
      return free;
    },
    release: () => releases.shift()(),
  };
}

/** Each call writes the next of `outputs`, a character a step. `runs` keeps what the model was given. */
export function scriptedWebllm(outputs) {
  const runs = [];
  const pipeline = {
    stopped: () => runs.at(-1).reason !== undefined,
    triggerStop: () => Object.assign(runs.at(-1), { reason: "abort" }),
    getMessage: () => runs.at(-1).text,
    getFinishReason: () => runs.at(-1).reason,
  };
  async function decode() {
    await new Promise((resolve) => setImmediate(resolve));
    const [run, output] = [runs.at(-1), outputs[runs.length - 1]];
    run.text = output.slice(0, run.text.length + 1);
    if (run.text === output) run.reason = "stop";
    else if (run.text.length === run.settings.max_tokens) run.reason = "length";
  }
  const model = Object.assign(new MLCEngine(), {
    getLLMStates: () => [MODEL, pipeline, {}],
    prefill: ({ messages }, _pipeline, _config, settings) => runs.push({ messages, settings, text: "" }) && decode(),
    decode,
  });
  model.loadedModelIdToLock.set(MODEL, createLock());
  return { model, runs };
}
