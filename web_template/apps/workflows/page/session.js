/** What the views share: the workflows, the cases answered so far, and which workflow and threshold are in force. */

import { routeAll } from "../analytics.js";
import { DEFAULT_THRESHOLD } from "../routing.js";
import { ask } from "../running.js";
import { validate } from "../validation/index.js";
import { readWorkflow } from "../workflow.js";

/** @import { AppContext } from "../../shared/types.js" */
/** @import { Case, Input, Workflow } from "../types.js" */

export const MOST_RUNS_KEPT = 100;
const STORED_VERSION = 1;

/** @type {(workflowId: string, input: Input) => string} */
const keyOf = (workflowId, { subject, text }) => JSON.stringify([workflowId, subject ?? "", text]);

/**
 * A list that this browser keeps. A change is made to what is stored now, so another tab's changes survive it.
 * @template Item
 * @param {AppContext} context
 * @param {string} name
 */
function keptList(context, name) {
  const stored = context.stored(name, STORED_VERSION);
  const list = {
    /** @type {Item[]} */
    items: stored.read() ?? [],
    /** @returns {Item[]} With what other tabs have added. */
    storedNow: () => stored.read() ?? [],
    /** @param {(items: Item[]) => Item[]} change */
    update(change) {
      list.items = change(list.items);
      stored.write(change(stored.read() ?? []));
    },
  };
  return list;
}

/** Fires `change` whenever anything that a view shows has changed. */
export class Session extends EventTarget {
  /** @type {Workflow[]} */
  workflows = [];
  threshold = DEFAULT_THRESHOLD;
  /** @type {Case[]} */
  #recorded = [];
  /** @type {string | undefined} */
  #selectedId;
  #storedSelection;
  #context;
  /** @type {any[]} */
  #bundled;
  /** @type {ReturnType<typeof keptList<any>>} */
  #saved;
  /** @type {ReturnType<typeof keptList<Case>>} */
  #live;

  /** @param {AppContext} context */
  constructor(context) {
    super();
    this.#context = context;
    this.#bundled = context.content.workflows;
    this.#saved = keptList(context, "workflows");
    this.#live = keptList(context, "runs");
    this.#storedSelection = context.stored("selection", STORED_VERSION);
    this.#selectedId = this.#storedSelection.read();
  }

  get workflow() {
    const byId = (/** @type {string | undefined} */ wanted) => this.workflows.find(({ id }) => id === wanted);
    // A new visitor starts at one that has something to show without the model.
    return byId(this.#selectedId) ?? byId(this.#recorded[0]?.workflowId) ?? this.workflows[0];
  }

  /** The latest for each input, oldest first. */
  get cases() {
    const all = [...this.#recorded, ...this.#live.items];
    return [...new Map(all.map((asked) => [keyOf(asked.workflowId, asked.input), asked])).values()];
  }

  /** Those that another tab has saved too. */
  get takenIds() {
    return [...this.workflows, ...this.#saved.storedNow()].map((each) => each?.id);
  }

  get liveCount() {
    return this.#live.items.length;
  }

  /** @param {Workflow[]} workflows */
  runsOf(workflows) {
    return routeAll(workflows, this.cases, this.threshold);
  }

  /**
   * A workflow's examples, then the other inputs that were run on it, newest first.
   * @param {Workflow} workflow
   */
  inputsOf(workflow) {
    const runs = new Map(this.runsOf([workflow]).map((run) => [keyOf(workflow.id, run.input), run]));
    const examples = new Map(workflow.examples.map((example) => [keyOf(workflow.id, example), example]));
    return [...new Set([...examples.keys(), ...[...runs.keys()].reverse()])].map((key) => {
      const run = runs.get(key);
      return { key, input: /** @type {Input} */ (examples.get(key) ?? run?.input), run, isExample: examples.has(key) };
    });
  }

  /** @param {string} id */
  originOf(id) {
    const [isSaved, isBundled] = [this.#saved.items, this.#bundled].map((list) => list.some((each) => each?.id === id));
    return isSaved ? (isBundled ? "edited" : "own") : "bundled";
  }

  /** Reads the workflows again, and plays back every example that has a recording. */
  async refresh() {
    const usable = this.#saved.items.filter((saved) => validate(saved).every(({ level }) => level !== "error"));
    const definitions = [...new Map([...this.#bundled, ...usable].map((each) => [each.id, each])).values()];
    const workflows = definitions.map((definition) => readWorkflow(definition));
    const playbacks = workflows.flatMap((workflow) =>
      workflow.examples.map((example) => this.#context.playback((models) => ask(models, workflow, example))),
    );
    this.#recorded = (await Promise.all(playbacks)).filter((asked) => asked !== null);
    this.workflows = workflows;
    // The evaluation view reads the workflows from here.
    this.#context.content.workflows = definitions;
    this.#changed();
  }

  /** @param {string} id */
  select(id) {
    this.#selectedId = id;
    this.#storedSelection.write(id);
    this.#changed();
  }

  /** @param {number} threshold */
  setThreshold(threshold) {
    this.threshold = threshold;
    this.#changed();
  }

  /** @param {Workflow[]} workflows Each replaces the one with its id, and the first is selected. */
  async save(workflows) {
    const others = (/** @type {any} */ saved) => !workflows.some(({ id }) => id === saved?.id);
    this.#saved.update((items) => [...items.filter(others), ...workflows.map(({ definition }) => definition)]);
    await this.refresh();
    this.select(workflows[0].id);
  }

  /** @param {string} id If the site came with such a workflow, that comes back. */
  remove(id) {
    this.#saved.update((items) => items.filter((saved) => saved?.id !== id));
    return this.refresh();
  }

  /**
   * @param {Case} asked
   * @returns {string} Its key among `inputsOf`.
   */
  keep({ id, workflowId, input, state, questions, answers, source, truncated, calls, ms, at }) {
    const key = keyOf(workflowId, input);
    const asked = { id, workflowId, input, state, questions, answers, source, truncated, calls, ms, at };
    const others = (/** @type {Case} */ earlier) => keyOf(earlier.workflowId, earlier.input) !== key;
    this.#live.update((items) => [...items.filter(others), asked].slice(-MOST_RUNS_KEPT));
    this.#changed();
    return key;
  }

  forgetRuns() {
    this.#live.update(() => []);
    this.#changed();
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}
