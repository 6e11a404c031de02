/** The engine that is tabship's own WebGPU kernels. It runs the plan that `tabship bundle` made of a graph. */

import { describeAdapter } from "../../device/gpu-adapter.js";
import { discardShared } from "../discard.js";
import { crossChecked } from "./cross-check.js";
import { openDevice } from "./device.js";
import { prepareModel } from "./model.js";
import { Pipelines } from "./pipelines.js";

/** @import { StartEngine } from "../index.js" */

/** @type {StartEngine} */
export async function start({ onDeviceLost }) {
  const { adapter, device } = await openDevice();
  device.lost.then(({ message }) => onDeviceLost(message));
  const pipelines = new Pipelines(device);
  return {
    adapter: describeAdapter(adapter),
    threads: 1,
    warmUps: () => [],

    async prepare({ graph, file }) {
      const { plan, constants } = /** @type {NonNullable<typeof graph.kernels>} */ (graph.kernels);
      const model = await prepareModel(device, pipelines, JSON.parse(new TextDecoder().decode(file(plan))));
      const wroteConstants = model.write(constants, 0, file(constants));
      wroteConstants.catch(() => {});
      return {
        async add(name, offset, { bytes }) {
          const written = model.write(name, offset, bytes);
          discardShared(bytes);
          await written;
        },

        async open({ thorough }) {
          const [{ session, guesses }] = await Promise.all([model.open(), wroteConstants]);
          const extend = thorough ? crossChecked(session) : session.extend;
          return {
            async run(feeds, names = session.outputNames) {
              const { outputs, present } = await extend(null, feeds, names);
              present.dispose();
              return outputs;
            },
            extend,
            extendAhead: guesses ? session.extendAhead : undefined,
            release: session.release,
          };
        },

        abandon: model.release,
      };
    },
  };
}
