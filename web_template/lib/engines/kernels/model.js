/** Makes a session from a plan. Its kernels compile while its weights arrive. */

import { TabshipError } from "../../errors.js";
import { watched } from "./device.js";
import { Guesser } from "./guesser.js";
import { PlanSession } from "./session.js";
import { Weights } from "./weights.js";

/** @import { Pipelines } from "./pipelines.js" */
/** @import { Plan } from "./plan.js" */

const PLAN_VERSION = 1;

/**
 * @param {GPUDevice} device
 * @param {Pipelines} pipelines
 * @param {Plan} plan
 */
export async function prepareModel(device, pipelines, plan) {
  if (plan.version > PLAN_VERSION) throw new TabshipError("backend", "the site's plan is newer than this library.");
  /** @type {Weights | undefined} */
  let allocated;
  const weights = await watched(device, () => (allocated = new Weights(device, plan.buffers))).catch((error) => {
    allocated?.release();
    throw error;
  });
  // Only a chat model gives logits of a fixed shape: those of its last token.
  const shape = plan.outputs.logits?.shape;
  const vocabulary = shape?.every(Number.isInteger) && Number(shape.at(-1));
  const compiling = Promise.all([pipelines.forPlan(plan), vocabulary ? Guesser.compile(pipelines) : null]);
  compiling.catch(() => {});
  return {
    /** @type {(file: string, offset: number, bytes: Uint8Array<ArrayBuffer>) => Promise<unknown>} */
    write: (file, offset, bytes) =>
      watched(device, () => {
        weights.write(file, offset, bytes);
        // Or the browser would hold every part that the GPU has not yet taken.
        return device.queue.onSubmittedWorkDone();
      }),

    async open() {
      const [compiled, guess] = await compiling;
      const guesser = guess ? new Guesser(device, guess, Number(vocabulary)) : undefined;
      return { session: new PlanSession(device, plan, { compiled, weights, guesser }), guesses: Boolean(guess) };
    },

    release: () => weights.release(),
  };
}
