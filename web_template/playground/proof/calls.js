/** What a gate asks of a model. `check` sends its own copy to the page, for a site of any release, so it imports nothing. */

/** @typedef {{state_json: string, questions_json: string, min_confidence: unknown, script?: number[][] | null}} Asked */
/** @typedef {(model: any, state: any, questions: any, options: object) => Promise<unknown[]>} Results */

// Each `further` costs another run of the graph, and a fault in one shows on any case.
const THOROUGH_CASES = 8;
const COMPANION = "Another text shares this batch.";
const BATCH_NOISE = { fp32: 0.002, fp16: 0.1 };

/** @type {(a: any, b: any, noise: number) => boolean} Labels are left out, since noise may tip a tie. */
function areAlike(a, b, noise) {
  if (typeof a === "number") return Math.abs(a - b) <= noise * Math.max(1, Math.abs(a));
  if (typeof a !== "object" || a === null) return a === b;
  return Object.keys({ ...a, ...b }).every((key) => key === "label" || areAlike(a[key], b?.[key], noise));
}

/** @type {(model: any, method: string, input: unknown, alone: unknown) => Promise<never[]>} */
async function requireSameInBatch(model, method, input, alone) {
  const noise = BATCH_NOISE[/** @type {"fp32" | "fp16"} */ (model.info.compute)];
  const each = [...(await model[method]([COMPANION])), alone];
  if (areAlike(each, await model[method]([COMPANION, input]), noise)) return [];
  throw new Error(`${method}() gives a text another result among others than alone.`);
}

/** @type {(text: string) => (span: any) => object} */
function inCodePoints(text) {
  const counts = [0];
  for (const { length } of text) counts.push(...Array(length).fill(counts[counts.length - 1] + 1));
  return (span) => ({ ...span, start: counts[span.start], end: counts[span.end] });
}

/**
 * What each family's public methods give for a case, in the form of a trace's result. `further` is given the last of
 * them. This stays out of the library, which it checks, and which differs from one release to the next.
 * @type {Record<string, {results: Results, further?: (last: any, ...args: Parameters<Results>) => Promise<unknown[]>}>}
 */
const FAMILIES = {
  decision: {
    results: async (model, state, questions, options) => [await model.decide(state, questions, options)],
    async further(last, model, state, questions, options) {
      if (last.usage.truncated) return [];
      const { usage, ...rest } = await model.decideLong(state, questions, options);
      const { windows, ...used } = usage;
      return windows === 1 ? [{ ...rest, usage: used }] : [];
    },
  },
  classifier: {
    async results(model, state, questions, options) {
      if (questions?.size) return [await model.decide(state, questions, options)];
      if (!Array.isArray(state[1])) return [await model.classify(state), ...(await model.classifyMany([state]))];
      const ranking = await model.rank(...state);
      return [{ ranking, usage: ranking.usage }];
    },
    further: async (last, model, state, questions) =>
      questions?.size || last.ranking ? [] : requireSameInBatch(model, "classifyMany", state, last),
  },
  embedder: {
    results: async (model, text) => [await model.embed(text), ...(await model.embedMany([text]))],
    further: (last, model, text) => requireSameInBatch(model, "embedMany", text, last),
  },
  tagger: {
    async results(model, text) {
      const entities = await model.tag(text);
      return [{ entities: entities.map(inCodePoints(text)), usage: entities.usage }];
    },
  },
  extractor: { results: async (model, pair) => [inCodePoints(pair[1])(await model.answer(...pair))] },
  agent: {
    async results(model, prompt) {
      const { steps, stop, last } = await model.plan(prompt);
      const firstSteps = [await model.dispatch(prompt), ...(steps.length === 0 ? [last] : [])];
      return firstSteps.map((first) => ({ ...first, plan: steps, stop }));
    },
  },
};

/**
 * One text, since Playwright is slow to carry many small values.
 * @param {unknown} value
 */
function toJson(value) {
  // `JSON.rawJSON` is newer than the oldest browsers that a site supports.
  const mark = crypto.randomUUID();
  return JSON.stringify(value, (_key, each) => {
    if (typeof each === "bigint") return `${mark}${each}`;
    return typeof each === "number" && !Number.isFinite(each) ? String(each) : each;
  }).replaceAll(new RegExp(`"${mark}(-?\\d+)"`, "g"), "$1");
}

/**
 * @param {any} model
 * @param {(text: string) => unknown} parseJson The site's own.
 * @param {(...args: Parameters<Results>) => Promise<object | null>} chatResult
 */
export function connect(model, parseJson, chatResult) {
  /** @type {typeof FAMILIES[string]} */
  const chat = { results: async (...args) => [await chatResult(...args)].filter(Boolean) };
  const { results: publicResults, further } = FAMILIES[model.info.family] ?? chat;

  /** @type {(asked: Asked) => [unknown, unknown, object]} */
  const read = ({ state_json, questions_json, min_confidence }) => [
    parseJson(state_json),
    parseJson(questions_json),
    min_confidence === null ? {} : { minConfidence: min_confidence },
  ];

  let answered = 0;

  return {
    /** @param {Asked & {withPublic: boolean}} asked */
    async answer(asked) {
      const [state, questions, options] = read(asked);
      const outcome = await model
        .trace(state, questions, { ...options, ...(asked.script && { script: asked.script }) })
        .catch((/** @type {any} */ error) => {
          // A gate counts such a case. Whoever asks for the answer alone is told why there is none.
          if (error.code !== "length" || !asked.withPublic) throw error;
          return { result: null, decisions: [], is_too_long: true };
        });
      const results = asked.withPublic && outcome.result ? await publicResults(model, ...read(asked)) : [];
      if (further && results.length > 0 && answered++ < THOROUGH_CASES) {
        results.push(...(await further(results.at(-1), model, ...read(asked))));
      }
      return toJson({ outcome, results });
    },

    /** @param {Asked[]} cases */
    tokenIds: async (cases) => toJson(await Promise.all(cases.map((asked) => model.tokenIds(...read(asked))))),
  };
}
