/** Compiles every kernel that a plan can need, so that no input compiles anything. */

import { variantsOf } from "./variants.js";
import { feedsOf, PARAMETER_COUNT, Shader } from "./wgsl/shader.js";

/** @import { Mask, Plan, Step } from "./plan.js" */
/** @import { Option, VariantName } from "./variants.js" */
/** @import { Binding, Kernel } from "./wgsl/shader.js" */

/**
 * @typedef {Omit<Kernel, "body"> & {
 *   name: VariantName, minRows: number, pipeline: GPUComputePipeline, layout: GPUBindGroupLayout, bindings: Binding[],
 *   parameters: GPUBufferBinding,
 * }} Variant
 */

/**
 * @typedef {object} Compiled
 * @property {{step: Step, variants: Variant[]}[]} steps
 * @property {Mask[]} masks Their spans follow the plan's own feeds, in this order.
 * @property {GPUBuffer} parameters
 */

// WebGPU's baseline. A plan's step has no more buffers than this.
const MAX_BINDINGS = 8;
// Few runs are longer, so a tile that only they would take is not worth compiling.
const USUAL_ROWS = 1024;

export class Pipelines {
  #device;
  #usualRows;
  /** @type {Map<string, Promise<Pick<Variant, "pipeline" | "layout">>>} By their code. Models share them. */
  #compiled = new Map();

  /** @param {GPUDevice} device */
  constructor(device, usualRows = USUAL_ROWS) {
    this.#usualRows = usualRows;
    this.#device = device;
  }

  /**
   * @param {Plan} plan
   * @returns {Promise<Compiled>}
   */
  async forPlan(plan) {
    const maskKeys = [...new Set(plan.steps.map(maskKeyOf))].filter((key) => key !== "null");
    const written = plan.steps.map((step) => {
      const spansFeed = feedsOf(plan).length + maskKeys.indexOf(maskKeyOf(step));
      const options = variantsOf(plan, step).filter(({ minRows }) => minRows <= this.#usualRows);
      return options.map((option) => this.#write(plan, option, spansFeed));
    });
    const all = written.flat();
    const compiled = await Promise.all(all.map((variant) => variant.compiled));
    const values = new Uint32Array(all.length * PARAMETER_COUNT);
    const usage = GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST;
    const buffer = this.#device.createBuffer({ size: values.byteLength, usage });
    let count = 0;
    const steps = written.map((variants, index) => ({
      step: plan.steps[index],
      variants: variants.map(({ kernel, shader }) => {
        values.subarray(count * PARAMETER_COUNT, (count + 1) * PARAMETER_COUNT).set(shader.parameters);
        const parameters = { buffer, offset: 4 * count * PARAMETER_COUNT, size: 4 * PARAMETER_COUNT };
        return { ...kernel, ...compiled[count++], bindings: shader.bindings, parameters };
      }),
    }));
    this.#device.queue.writeBuffer(buffer, 0, values);
    return { steps, masks: maskKeys.map((key) => JSON.parse(key)), parameters: buffer };
  }

  /**
   * @param {string} code
   * @param {GPUBufferBindingType[]} types Of its buffers, in order.
   * @returns {Promise<Pick<Variant, "pipeline" | "layout">>}
   */
  compile(code, types) {
    const compiling = this.#compiled.get(code) ?? this.#create(code, types);
    this.#compiled.set(code, compiling);
    return compiling;
  }

  /**
   * @param {Plan} plan
   * @param {Option} option
   * @param {number} spansFeed
   * @returns {{kernel: Omit<Option, "write"> & Omit<Kernel, "body">, shader: Shader, compiled: ReturnType<Pipelines["compile"]>}}
   */
  #write(plan, option, spansFeed, bindsOnce = false) {
    const shader = new Shader(plan, bindsOnce);
    const { body, ...kernel } = option.write(shader, spansFeed);
    if (shader.bindings.length > MAX_BINDINGS && !bindsOnce) return this.#write(plan, option, spansFeed, true);
    const types = shader.bindings.map(({ writes }) => (writes ? "storage" : "read-only-storage"));
    const compiled = this.compile(shader.code(body), ["uniform", "uniform", ...types]);
    return { kernel: { name: option.name, minRows: option.minRows, ...kernel }, shader, compiled };
  }

  /** @type {Pipelines["compile"]} */
  async #create(code, types) {
    const device = this.#device;
    const entries = types.map((type, binding) => ({ binding, visibility: GPUShaderStage.COMPUTE, buffer: { type } }));
    const [layout, module] = [device.createBindGroupLayout({ entries }), device.createShaderModule({ code })];
    const descriptor = { layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }), compute: { module } };
    try {
      return { layout, pipeline: await device.createComputePipelineAsync(descriptor) };
    } catch (error) {
      const cause = (await module.getCompilationInfo()).messages.find(({ type }) => type === "error") ?? error;
      throw new Error(`a kernel did not compile (${/** @type {Error} */ (cause).message.trim()}).`);
    }
  }
}

/** @param {Step} step */
const maskKeyOf = (step) => JSON.stringify(step.kind === "attention" ? step.mask : null);
