/** Expands quantized blocks as the worker does while it loads weights. */

import { memoryAllowance } from "../../../web_template/lib/device/memory-allowance.js";
import { BLOCK, expandInto } from "../../../web_template/lib/engines/onnxruntime/dequantize.js";
import { migrateSite } from "../../../web_template/lib/site/migrations.js";
import { answerCases, job } from "./job.js";

const TASKS = {
  expand({ inputs, outputs, bits, bytes, scales, zeroPoints }) {
    const target = new Float32Array((inputs + BLOCK) * outputs);
    const words = new Int32Array(Uint8Array.from(bytes).buffer);
    const stored = { words, scales: Float32Array.from(scales), zeroPoints: zeroPoints && Uint8Array.from(zeroPoints) };
    expandInto({ inputs, outputs, bits, ...stored }, target);
    return [...target.subarray(0, inputs * outputs)];
  },
  allowance: (device) => memoryAllowance(migrateSite({ version: 1, models: [] }).memory, device),
};

await answerCases(TASKS[job.task]);
