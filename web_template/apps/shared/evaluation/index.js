/** Runs a labelled set through an app, fits thresholds on one split of it and reports on the other. */

import { TabshipError } from "../../../lib/errors.js";
import { cappedErrors, DEFAULT_ERROR_CAP, defaultsOf, descend, LEAST_ROWS } from "./fitting.js";
import { aurocs, breakdowns, confusionOf, coverageCurve, quantile, rates } from "./metrics.js";
import { splitsOf } from "./rows.js";

export { readLabelledSet } from "./rows.js";

/** @import { Evaluation, Judgement, Models, Settings } from "../types.js" */
/** @import { Split } from "./rows.js" */

/** @typedef {{row: any, split: Split, ms: number, observation?: any, refusal?: string}} Observed */
/** @typedef {ReturnType<typeof summarise>} Summary */
/** @typedef {ReturnType<Trial["results"]>} Results */

const RESULTS = Object.freeze({ format: "tabship-evaluation", version: 1 });

/**
 * @param {Evaluation} evaluation
 * @param {Judgement[]} judgements
 */
function summarise(evaluation, judgements) {
  return {
    ...rates(judgements),
    figures: judgements.length > 0 ? (evaluation.figures?.(judgements) ?? []) : [],
    aurocs: aurocs(judgements),
    curve: coverageCurve(judgements),
    breakdowns: breakdowns(judgements),
    confusion: evaluation.confusion ? confusionOf(judgements) : null,
  };
}

/** One labelled set and the model's answers so far. Only `advance` calls a model. */
export class Trial {
  /** @type {Observed[]} */
  observed = [];

  #evaluation;
  #content;
  #splits;

  /**
   * @param {Evaluation} evaluation
   * @param {any} content
   * @param {any[]} [rows] By default, the built-in ones.
   */
  constructor(evaluation, content, rows = evaluation.rows(content)) {
    this.#evaluation = evaluation;
    this.#content = content;
    this.#splits = splitsOf(rows);
    this.rows = [...rows];
  }

  get isDone() {
    return this.observed.length === this.rows.length;
  }

  /**
   * Runs the next row. One that is refused, as too long a question is, is set aside with the reason.
   * @param {Models} models
   */
  async advance(models) {
    const at = this.observed.length;
    const startedAt = performance.now();
    let outcome;
    try {
      outcome = { observation: await this.#evaluation.run(this.rows[at], models, this.#content) };
    } catch (error) {
      if (!(error instanceof TabshipError) || error.code !== "input") throw error;
      outcome = { refusal: error.message };
    }
    this.observed.push({ row: this.rows[at], split: this.#splits[at], ms: performance.now() - startedAt, ...outcome });
  }

  /**
   * @param {Settings} settings
   * @param {Split} [split] By default, both.
   * @returns {Judgement[]}
   */
  judge(settings, split) {
    return this.#answered(split).flatMap(({ row, observation }) =>
      this.#evaluation.judge(row, observation, settings, this.#content),
    );
  }

  /**
   * Sees no test row, and starts from the defaults, which no test row can have moved.
   * @param {number} errorCap
   * @returns {Settings | null} Null if there is nothing to fit, or either split is too small.
   */
  fit(errorCap) {
    const { parameters, cost = cappedErrors(errorCap) } = this.#evaluation;
    if (parameters.length === 0 || Math.min(this.#answered("fit").length, this.#answered("test").length) < LEAST_ROWS) {
      return null;
    }
    return descend(parameters, defaultsOf(parameters), (settings) => cost(this.judge(settings, "fit")));
  }

  /** @param {{settings?: Settings, errorCap?: number}} [options] */
  results({ settings = defaultsOf(this.#evaluation.parameters), errorCap = DEFAULT_ERROR_CAP } = {}) {
    const evaluation = this.#evaluation;
    /** @type {(thresholds: Settings, split?: Split) => Summary} */
    const summary = (thresholds, split) => summarise(evaluation, this.judge(thresholds, split));
    const times = this.#answered().map(({ ms }) => ms);
    const fitted = this.fit(errorCap);
    const [fit, test] = [this.#answered("fit").length, this.#answered("test").length];
    return {
      ...RESULTS,
      evaluation: evaluation.id,
      title: evaluation.title,
      rows: { total: this.rows.length, fit, test },
      refused: this.observed.flatMap(({ row, refusal }) => (refusal ? [{ id: row.id, refusal }] : [])),
      msPerRow: { median: quantile(times, 0.5), p95: quantile(times, 0.95) },
      inForce: { thresholds: settings, all: summary(settings), test: summary(settings, "test") },
      fitted: fitted && {
        thresholds: fitted,
        errorCap: evaluation.cost ? null : errorCap,
        fit: summary(fitted, "fit"),
        test: summary(fitted, "test"),
      },
      cases: this.#answered().map(({ row, split, ms, observation }) => {
        const judgements = evaluation.judge(row, observation, settings, this.#content);
        return { id: row.id, split, ms, observation, judgements };
      }),
    };
  }

  /** @param {Split} [wanted] */
  #answered(wanted) {
    return this.observed.filter(({ split, refusal }) => !refusal && split === (wanted ?? split));
  }
}

/**
 * @param {Evaluation} evaluation
 * @param {any} content
 * @param {Models} models
 * @param {any[]} [rows] By default, the built-in ones.
 */
export async function evaluate(evaluation, content, models, rows) {
  const trial = new Trial(evaluation, content, rows);
  while (!trial.isDone) await trial.advance(models);
  return trial.results();
}
