/** The types that the library's modules and its callers share. This module holds no code. */

/** @typedef {"webgpu" | "wasm"} Backend */
/** @typedef {"fp16" | "fp32"} Compute The type in which a graph does its arithmetic. */
/** @typedef {"packed" | "expanded"} Weights As they are stored, or with quantized matrices turned to floats at load. */

/**
 * @typedef {object} Tensor
 * @property {Int32Array | BigInt64Array | Float32Array | Uint8Array} data `Uint8Array` holds booleans.
 * @property {number[]} dims
 */

/** @typedef {(feeds: Record<string, Tensor>, outputs?: string[]) => Promise<Record<string, Tensor>>} RunGraph */

/** @typedef {{dispose: () => void}} Cache A decoder's `present.*` outputs, left on the device that made them. */

/**
 * Runs a graph that has a cache. `past` is not changed, and null stands for an empty one.
 * @callback ExtendGraph
 * @param {Cache | null} past
 * @param {Record<string, Tensor>} feeds
 * @param {string[]} outputs
 * @returns {Promise<{outputs: Record<string, Tensor>, present: Cache}>}
 */

/**
 * How a chat model will pick its next tokens, as far as a GPU follows it.
 * @typedef {object} Picking
 * @property {number} tokenCount
 * @property {number} temperature
 * @property {number} topK
 * @property {number} topP
 * @property {number} minP
 * @property {number} penalty For each token that is `seen`, or picked.
 * @property {number[]} seen
 * @property {number[]} draws The sampler's next random numbers.
 */

/**
 * Several runs of a chat model in one wait. Each but the first reads the token that the GPU guessed after the one before,
 * in place of its own `input_ids`.
 * @callback ExtendAhead
 * @param {Cache | null} past
 * @param {Record<string, Tensor>[]} runs
 * @param {Picking} picking
 * @returns {Promise<{logits: Float32Array, guess: number, present: Cache}[]>}
 */

/**
 * A family's `create`. Its methods take whatever a caller sent, and give what the page's class promises.
 * @template [Page={}]
 * @typedef {(context: FamilyContext) => Promise<Record<string, Method> & {
 *   [Name in keyof Page]?: Page[Name] extends (...args: any[]) => infer Result ? Method<Result> : never
 * }>} Create
 */

/**
 * @template [Result=Promise<any>]
 * @typedef {(...args: unknown[]) => Result} Method
 */

/** @typedef {{done: number, total: number}} BatchProgress In texts, or for one long text, in the sequences that it makes. */
/** @typedef {{signal?: AbortSignal}} CallOptions An aborted call rejects at once, with the signal's reason. */
/** @typedef {CallOptions & {onProgress?: (progress: BatchProgress) => void}} BatchOptions */

/**
 * How a call of many runs shares the worker.
 * @typedef {object} Pace
 * @property {boolean} overlaps Whether starting a run before the last has ended gains anything.
 * @property {() => boolean} isDue Whether the call has had its turn.
 * @property {(progress: BatchProgress) => void} report
 * @property {() => Promise<void>} pause No run may be under way. It never resolves if the call is dropped.
 */

/** @typedef {[method: string, ...args: unknown[]]} Call Of a method that a family's `create` gives. */

/**
 * What the worker hands to a model family's `create`.
 * @typedef {object} FamilyContext
 * @property {any} meta The model's `meta.json`.
 * @property {"web" | "portable"} target
 * @property {RunGraph} run
 * @property {Pace} pace
 * @property {(tokens: number) => void} requireRoom Throws if this path cannot hold a sequence so long.
 * @property {ExtendGraph} extend
 * @property {() => ExtendAhead | undefined} ahead If the engine has it.
 * @property {(name: string) => Promise<Uint8Array>} fetchAsset Downloads a file that was not needed for loading.
 * @property {(name: string) => Promise<any>} readJson Reads one of the model's files, such as `tokenizer.json`.
 * @property {() => Promise<typeof import("@huggingface/tokenizers")>} importTokenizers
 * @property {(name: string) => Promise<any>} importLibrary One from the site's `vendor/`.
 */

/**
 * One choice that a model made, in the raw form that `tabship check` compares with PyTorch's.
 * @typedef {object} Decision
 * @property {string} name
 * @property {number[]} tokens
 * @property {number[]} logits
 * @property {number[]} probabilities After the temperature, before rounding.
 * @property {Record<string, number>} extras Further probabilities, such as `act_probability`.
 * @property {number[]} [offsets] Where in the text its token or its options lie.
 * @property {number[]} [vector] An embedding, in place of logits and probabilities.
 * @property {Record<string, string>} [samples] Rows of the graph's outputs, as base64 of little-endian fp32.
 */

/**
 * @typedef {object} Verdict
 * @property {string} model
 * @property {string} variant
 * @property {Compute} compute
 * @property {Weights} weights
 * @property {string} engine
 * @property {Backend | "cpu"} backend
 * @property {string | null} browser Null on the CPU.
 * @property {string | null} [device] The name of someone's own, if it ran there.
 * @property {"passed" | "failed" | "not run"} status
 * @property {boolean} cut Whether the first release judged a few layers in place of the whole model.
 * @property {"pytorch" | "onnx"} [reference] What it was held to: "onnx" is the fp32 graph of a source without PyTorch.
 * @property {boolean} emulated Whether fp16 arithmetic was emulated on the CPU.
 * @property {number} cases Fewer than `cases_total` in a pass means a sample.
 * @property {number} cases_total
 * @property {boolean} [shortest_first] Whether a sample is the shortest cases.
 * @property {Limits} limits
 * @property {string} reason Why it failed or was not run.
 * @property {string | null} adapter
 * @property {boolean} software_adapter
 * @property {Metrics | null} metrics
 */

/**
 * @typedef {"tie_margin" | "max_worst_dp" | "max_mean_dp" | "max_logit_diff" | "max_relative_error" | "min_agreement"
 *   | "min_cosine"} LimitName
 */
/** @typedef {Partial<Record<LimitName, number | null>>} Limits */

/**
 * A verdict has the figures that mean something for its model's kind of output.
 * @typedef {object} Metrics
 * @property {number} decisions
 * @property {number} [agreement] The share of equal top answers, or for embeddings, of equal nearest neighbours.
 * @property {number} [changed_tops]
 * @property {number} [largest_overturned_lead]
 * @property {Record<string, number>} [same_texts] By kind, such as `call`: the cases whose text is PyTorch's.
 * @property {number} [not_finite]
 * @property {number} [other_tokens]
 * @property {number} [unexplained]
 * @property {number} [other_results]
 * @property {number} [max_logit_diff]
 * @property {number} [mean_dp]
 * @property {number} [worst_dp]
 * @property {Record<string, number>} relative_errors
 * @property {{mean_diff: number, worst_diff: number} | null} [values] For a regression.
 * @property {EmbeddingMetrics | null} [embeddings]
 */

/**
 * @typedef {object} EmbeddingMetrics
 * @property {number} mean_cosine
 * @property {number} worst_cosine
 * @property {number} ranked
 * @property {number} same_nearest
 * @property {number} [largest_overturned_gap]
 */

/**
 * @typedef {object} Choice One way to run a model.
 * @property {string} engine What runs the graph: `kernels` or `onnxruntime`.
 * @property {Backend} backend
 * @property {string} variant `fp32`, `fp16`, `int8`, `int6` or `int4`.
 * @property {Compute} compute
 * @property {Weights} weights
 * @property {number} bytes Everything that this choice needs, the runtime included.
 */

/**
 * @typedef {object} LoadOptions
 * @property {string} [model] Which of the site's models; the first by default.
 * @property {string} [engine] Insist on an engine: `kernels` or `onnxruntime`.
 * @property {Backend} [backend] Insist on a backend. Without it, the best one that passes the probe is used.
 * @property {string} [variant] One that failed a gate runs only if it is named here.
 * @property {Compute} [compute]
 * @property {Weights} [weights] Without it, they are expanded on WASM where memory allows.
 * @property {boolean} [warmUp] Let the engine prepare for other inputs while the page is idle. By default, on a hardware GPU.
 * @property {boolean} [thorough] For `tabship check`: the engine tries every kernel, or logs where its nodes run.
 * @property {(progress: Progress) => void} [onProgress]
 * @property {AbortSignal} [signal] Stops the download. The parts that have arrived stay in the cache.
 */

/**
 * @typedef {object} Progress
 * @property {"download" | "start" | "probe"} stage
 * @property {Choice} choice What is being loaded; it changes when the library falls back.
 * @property {number} loadedBytes
 * @property {number} totalBytes Without the runtime, if another model has brought it already.
 */

/** @typedef {Pick<Progress, "loadedBytes" | "totalBytes">} Amounts */
/** @typedef {{totalBytes: number, networkBytes: number, cached: boolean}} Download */

/**
 * What `describe` learns without downloading a model.
 * @typedef {object} Description
 * @property {string} title
 * @property {string} host The static host that the site was fitted to.
 * @property {boolean} offline The host could not be reached, so this describes the copy that the browser kept.
 * @property {string[]} models The names of all the site's models.
 * @property {string} name
 * @property {string} family
 * @property {{name: string, revision: string | null, license: string | null}} source
 * @property {number} parameters
 * @property {string[]} variants
 * @property {boolean} expandable Whether the variant of `choice` has expanded weights too.
 * @property {Choice} choice What `load` would try first, given the same options.
 * @property {number} cachedBytes How much of `choice.bytes` is in the browser's cache already.
 * @property {string[]} notes Why a faster backend is passed over, as sentences.
 * @property {any} meta The model's `meta.json`.
 * @property {string} examplesUrl
 * @property {Verdict[]} verdicts Empty when no gate has run.
 */

/** @typedef {Omit<Choice, "bytes">} PathName */
/** @typedef {PathName & LoadFacts} ModelInfo What is really running. */

/**
 * @typedef {object} LoadFacts
 * @property {string} name
 * @property {string} family
 * @property {string | null} adapter
 * @property {number} threads
 * @property {string[]} notes Why a faster backend was passed over or given up, as sentences.
 * @property {number} downloadedBytes Fetched from the network by this load; the rest came from the cache.
 * @property {boolean} cached Whether the browser's cache now holds all of it.
 * @property {number} loadMs
 */

export {};
