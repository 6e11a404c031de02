/**
 * What one step's shader reads and writes. Offsets and most sizes are passed as parameters, so that the same code, and
 * so one pipeline, serves every layer.
 */

import { each, float, list } from "./text.js";

/** @import { Expression, Index, MemoryId, Plan, Rows } from "../plan.js" */

/** @typedef {{memory: MemoryId, type: string, writes: boolean}} Binding Of the whole buffer in which `memory` lies. */

/**
 * One way to run a step.
 * @typedef {object} Kernel
 * @property {string} body It follows what the `Shader` has declared.
 * @property {(rows: number, sizes: Uint32Array) => [across: number, along: number]} groups
 * @property {(rows: number, sizes: Uint32Array) => number} work About how many multiplications it takes.
 */

/** The uniform `call` has the first workgroup along, then the plan's sizes, and then where each feed starts. */
export const CALL_LENGTH = 64;
export const FIRST_SIZE = 1;
export const FIRST_FEED = 16;
export const PARAMETER_COUNT = 128;

/** @type {Readonly<Record<string, (words: string) => string>>} The element `at` as a float, from 32-bit words. */
const READERS = Object.freeze({
  f32: (words) => `bitcast<f32>(${words}[at])`,
  i32: (words) => `f32(bitcast<i32>(${words}[at]))`,
  f16: (words) => `unpack2x16float(${words}[at / 2] >> (at % 2 * 16)).x`,
  u8: (words) => `f32((${words}[at / 4] >> (at % 4 * 8)) & 255)`,
  u4: (words) => `f32((${words}[at / 8] >> (at % 8 * 4)) & 15)`,
});

/** @type {Readonly<Record<string, string>>} Each is of `a`, and perhaps `b`. */
const FUNCTIONS = Object.freeze({
  abs: "abs(a)",
  add: "a + b",
  at_least: "f32(a >= b)",
  div: "a / b",
  exp: "exp(a)",
  // Abramowitz and Stegun's 7.1.26 for the normal distribution's tail, which is within 1e-7.
  gelu: `max(a, 0) - abs(a) * tail(1 / (1 + 0.2316419 * abs(a))) * exp(-0.5 * min(a * a, 170))`,
  log: "log(a)",
  max: "max(a, b)",
  min: "min(a, b)",
  mul: "a * b",
  neg: "-a",
  relu: "max(a, 0)",
  // WGSL leaves the result open where `exp` overflows, in `tanh` too.
  sigmoid: "1 / (1 + exp(min(-a, 85)))",
  sqrt: "sqrt(a)",
  sub: "a - b",
  swish: "select(a / (1 + exp(min(-a * b, 85))), 0, a * b < -85)",
  tanh: "tanh(clamp(a, -15, 15))",
});
/** @type {Readonly<Record<string, (words: string) => string>>} The vector `at`, from the same. */
const VECTORS = Object.freeze({
  vec2u: (words) => `vec2u(${list(2, (i) => `${words}[2 * at + ${i}]`)})`,
  vec4f: (words) => `bitcast<vec4f>(vec4u(${list(4, (i) => `${words}[4 * at + ${i}]`)}))`,
});
const TAIL = `fn tail(t: f32) -> f32 {
  return ((((0.5307027145 * t - 0.7265760135) * t + 0.7107068705) * t - 0.142248368) * t + 0.127414796) * t;
}`;

/** @type {Readonly<Record<string, string>>} */
const INDEX_OPERATORS = Object.freeze({ add: "+", mul: "*", quotient: "/", remainder: "%" });
const MAX_UNROLLED = 16;
const COUNTERS = Object.freeze(["row", "column", "inner"]);

/** @type {(array: string, index: number) => string} */
const element = (array, index) => `${array}[${index >> 2}][${index & 3}]`;

export class Shader {
  /** @type {Binding[]} */
  bindings = [];
  /** @type {number[]} */
  parameters = [];
  #plan;
  #bindsOnce;
  /** @type {string[]} */
  #bindingKeys = [];
  /** @type {Map<string, string>} By name. */
  #functions = new Map();

  /**
   * @param {Plan} plan
   * @param {boolean} bindsOnce Vectors are read word by word, which is slower, and spares their buffers a second binding.
   */
  constructor(plan, bindsOnce) {
    this.#plan = plan;
    this.#bindsOnce = bindsOnce;
  }

  /** @param {string} body */
  code(body) {
    const buffers = this.bindings.map(
      ({ type, writes }, index) =>
        `@group(0) @binding(${index + 2}) var<storage, ${writes ? "read_write" : "read"}> b${index}: array<${type}>;`,
    );
    return [
      `@group(0) @binding(0) var<uniform> call: array<vec4u, ${CALL_LENGTH / 4}>;`,
      `@group(0) @binding(1) var<uniform> parameters: array<vec4u, ${PARAMETER_COUNT / 4}>;`,
      ...buffers,
      ...this.#functions.values(),
      body,
    ].join("\n");
  }

  /** @param {MemoryId} id */
  memory(id) {
    return this.#plan.memories[id];
  }

  /**
   * The name of the array that holds a memory, from its `start`.
   * @param {MemoryId} id
   * @param {string} [type]
   */
  array(id, type = "u32", writes = false) {
    const memory = this.memory(id);
    const buffer = "buffer" in memory ? memory.buffer : "slot" in memory ? memory.slot : memory.kind === "feed" || id;
    const key = `${memory.kind} ${buffer} ${type}`;
    if (!this.#bindingKeys.includes(key)) {
      this.#bindingKeys.push(key);
      this.bindings.push({ memory: id, type, writes });
    }
    return `b${this.#bindingKeys.indexOf(key)}`;
  }

  /** @type {(id: MemoryId, type: string, at: string) => string} The buffer of a memory, read as such elements. */
  read(id, type, at) {
    if (!this.#bindsOnce || type === "u32") return `${this.array(id, type)}[${at}]`;
    const words = this.array(id);
    const name = `${words}_${type}`;
    this.#functions.set(name, `fn ${name}(at: u32) -> ${type} { return ${VECTORS[type](words)}; }`);
    return `${name}(${at})`;
  }

  /**
   * Where a memory starts in its array.
   * @param {MemoryId} id
   * @param {number} [together] How many of its elements make one of the array's.
   */
  start(id, together = 1) {
    const memory = this.memory(id);
    if (memory.kind === "stored") return this.parameter(memory.offset / together);
    return memory.kind === "feed" ? this.feedStart(feedsOf(this.#plan).indexOf(memory)) : "0u";
  }

  /** @param {number} number */
  feedStart(number) {
    return element("call", FIRST_FEED + number);
  }

  /** @param {number} value A negative one wraps around, and so subtracts. */
  parameter(value) {
    return element("parameters", this.parameters.push(value) - 1);
  }

  /**
   * An element, as an `f32`.
   * @param {MemoryId} id
   * @param {string} address
   */
  load(id, address) {
    const [{ type }, words] = [this.memory(id), this.array(id)];
    const name = `${words}_${type}`;
    this.#functions.set(name, `fn ${name}(at: u32) -> f32 { return ${READERS[type](words)}; }`);
    return `${name}(${this.start(id)} + ${address})`;
  }

  /** @type {(id: MemoryId, address: string) => string} An element, as a `u32`. */
  loadIndex(id, address) {
    const isWhole = this.memory(id).type === "i32";
    return isWhole ? `${this.array(id)}[${this.start(id)} + ${address}]` : `u32(${this.load(id, address)})`;
  }

  /** @type {(rows: Rows, row: string, column: string) => string} */
  address({ offset, stride }, row, column) {
    return `(${this.index(offset)} + ${row} * ${this.index(stride)} + ${column})`;
  }

  /** @type {(target: Rows, row: string, column: string, value: string) => string} A statement. */
  store(target, row, column, value) {
    return `${this.array(target.memory, "f32", true)}[${this.address(target, row, column)}] = ${value};`;
  }

  /**
   * @param {Index} index
   * @returns {string} A `u32`.
   */
  index(index) {
    if (typeof index === "number") return this.parameter(index);
    if (typeof index === "string") return COUNTERS[COUNTERS.indexOf(index)];
    const [name, a, b] = index;
    if (name === "size") return element("call", FIRST_SIZE + a);
    if (name === "load") return this.loadIndex(a, this.index(b));
    const divides = name === "quotient" || name === "remainder";
    return `(${this.index(a)} ${INDEX_OPERATORS[name]} ${divides ? this.#fixed(b) : this.index(b)})`;
  }

  /**
   * @param {Expression} value
   * @returns {string} An `f32`, in terms of `row` and `column`.
   */
  value(value) {
    if (!Array.isArray(value)) return float(Number(value));
    const [name, ...operands] = value;
    if (name === "load") return this.load(operands[0], this.index(operands[1]));
    if (name === "product") return `products[${Number(operands[0])}]`;
    if (name === "sum" || name === "largest") return this.#loop(name, operands[0], operands[1]);
    const names = ["a: f32", "b: f32"].slice(0, operands.length);
    if (name === "gelu") this.#functions.set("tail", TAIL);
    this.#functions.set(name, `fn ${name}_of(${names}) -> f32 { return ${FUNCTIONS[name]}; }`);
    return `${name}_of(${operands.map((operand) => this.value(operand))})`;
  }

  /** @type {(index: Index) => string} Divisors and the bounds of loops are worth a shader of their own. */
  #fixed(index) {
    return typeof index === "number" ? `${index}u` : this.index(index);
  }

  /** @type {(kind: "sum" | "largest", length: Index, value: Expression) => string} */
  #loop(kind, length, value) {
    const [term, name] = [this.value(value), `loop${this.#functions.size}`];
    const [start, join] = kind === "sum" ? ["0.0", "whole + ("] : ["-3e38", "max(whole, "];
    /** @param {string} inner */
    const joined = (inner) => `whole = ${join}${name}_term(row, column, ${inner}));`;
    // Several terms at a time, so that their reads overlap.
    const atOnce = typeof length === "number" && length <= MAX_UNROLLED ? length : MAX_UNROLLED / 2;
    this.#functions.set(
      name,
      `fn ${name}_term(row: u32, column: u32, inner: u32) -> f32 { return ${term}; }
      fn ${name}(row: u32, column: u32) -> f32 {
        let length = ${this.#fixed(length)};
        var whole = ${start};
        var inner = 0u;
        for (; inner + ${atOnce} <= length; inner += ${atOnce}) { ${each(atOnce, (i) => joined(`inner + ${i}`))} }
        for (; inner < length; inner++) { ${joined("inner")} }
        return whole;
      }`,
    );
    return `${name}(row, column)`;
  }
}

/** @param {Plan} plan */
export const feedsOf = (plan) => plan.memories.filter((memory) => memory.kind === "feed");
