/** The worker's side of the messages in pool.js. */

import { TabshipError } from "../errors.js";
import { IN_NODE, loadNode, node } from "../node.js";
import { LoadedModel } from "./loaded-model.js";

/** @import { DeviceLoss, Reply, Request } from "./pool.js" */

const PROGRESS_INTERVAL_MS = 50;

/** @type {Map<number, LoadedModel>} */
const models = new Map();
/** @type {Pick<MessagePort, "postMessage">} */
let port = /** @type {any} */ (globalThis);

/** @param {Reply | DeviceLoss} reply */
const send = (reply) => port.postMessage(reply);

/** @param {Request} request */
async function perform({ id, slot, action, args }) {
  if (action === "download") {
    const model = new LoadedModel(args[0]);
    models.set(slot, model);
    let reportedAt = Number.NEGATIVE_INFINITY;
    /** @param {import("../types.js").Amounts} amounts */
    const onProgress = (amounts) => {
      if (performance.now() - reportedAt < PROGRESS_INTERVAL_MS) return;
      reportedAt = performance.now();
      send({ id, amounts });
    };
    return model.download(onProgress, (deviceLost) => send({ deviceLost }));
  }
  const model = models.get(slot);
  if (action === "release") models.delete(slot);
  return model && Reflect.apply(model[action], model, args);
}

/** @param {MessageEvent<Request>} event */
async function answer({ data: request }) {
  try {
    send({ id: request.id, value: await perform(request) });
  } catch (error) {
    const code = error instanceof TabshipError ? error.code : "backend";
    send({ id: request.id, error: { code, message: error instanceof Error ? error.message : String(error) } });
  }
}

if (IN_NODE) {
  loadNode().then(() => {
    port = node.worker_threads.parentPort;
    node.worker_threads.parentPort.addEventListener("message", answer);
  });
} else addEventListener("message", answer);
