/** What `check` asks of a site's page. It is sent to the page, so it works on a site of any release. */

/** @typedef {{state_json: string, questions_json: string, min_confidence: unknown, script?: number[][] | null}} Asked */
/** @typedef {(model: any, state: any, questions: any, options: object) => Promise<unknown[]>} Results */

/** @type {Record<string, Results>} What each family's public methods give for a case, in the form of a trace's result. */
const PUBLIC_RESULTS = {
  decision: async (model, state, questions, options) => [await model.decide(state, questions, options)],
  classifier: async (model, state, questions, options) =>
    questions?.size
      ? [await model.decide(state, questions, options)]
      : [await model.classify(state), ...(await model.classifyMany([state]))],
  embedder: async (model, text) => [await model.embed(text), ...(await model.embedMany([text]))],
  async agent(model, prompt) {
    const { steps, stop, last } = await model.plan(prompt);
    const firstSteps = [await model.dispatch(prompt), ...(steps.length === 0 ? [last] : [])];
    return firstSteps.map((first) => ({ ...first, plan: steps, stop }));
  },
};

/**
 * One text, since Playwright is slow to carry many small values.
 * @param {unknown} value
 */
const toJson = (value) =>
  JSON.stringify(value, (_key, each) => {
    if (typeof each === "bigint") return /** @type {any} */ (JSON).rawJSON(String(each));
    return typeof each === "number" && !Number.isFinite(each) ? String(each) : each;
  });

/**
 * @param {any} model
 * @param {(text: string) => unknown} parseJson The site's own.
 * @param {(...args: Parameters<Results>) => Promise<object | null>} chatResult
 */
export function connect(model, parseJson, chatResult) {
  /** @type {Results} */
  const publicResults =
    PUBLIC_RESULTS[model.info.family] ?? (async (...args) => [await chatResult(...args)].filter(Boolean));

  /** @type {(asked: Asked) => [unknown, unknown, object]} */
  const read = ({ state_json, questions_json, min_confidence }) => [
    parseJson(state_json),
    parseJson(questions_json),
    min_confidence === null ? {} : { minConfidence: min_confidence },
  ];

  return {
    /** @param {Asked & {withPublic: boolean}} asked */
    async answer(asked) {
      const [state, questions, options] = read(asked);
      const outcome = await model.trace(state, questions, {
        ...options,
        ...(asked.script && { script: asked.script }),
      });
      const results = asked.withPublic && outcome.result ? await publicResults(model, ...read(asked)) : [];
      return toJson({ outcome, results });
    },

    /** @param {Asked[]} cases */
    tokenIds: async (cases) => toJson(await Promise.all(cases.map((asked) => model.tokenIds(...read(asked))))),
  };
}
