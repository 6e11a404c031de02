/** What the views share: the workflows, the cases answered so far, and which workflow and threshold are in force. */

import { isSameJson } from "../../shared/fields.js";
import { routeAll } from "../analytics.js";
import { DEFAULT_THRESHOLD } from "../routing.js";
import { ask } from "../running.js";
import { validate } from "../validation/index.js";
import { readWorkflow } from "../workflow.js";
import { openKept } from "./kept.js";

/** @import { AppContext } from "../../shared/types.js" */
/** @import { Case, Input, Workflow } from "../types.js" */

export const MOST_RUNS_KEPT = 100;

/** @type {(workflowId: string, input: Input) => string} */
const keyOf = (workflowId, { subject, text }) => JSON.stringify([workflowId, subject ?? "", text]);

/** Fires `change` whenever anything that a view shows has changed, and before it `removal` if something went. */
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
  #kept;
  /** @type {Set<string>} The ids of the workflows and runs that the views last heard of. */
  #held = new Set();

  /** @param {AppContext} context */
  constructor(context) {
    super();
    this.#context = context;
    this.#bundled = context.content.workflows;
    this.#kept = openKept(context, () => this.refresh());
    this.draft = this.#kept.draft;
    this.#storedSelection = context.stored("selection", 1);
    this.#selectedId = this.#storedSelection.read();
  }

  get workflow() {
    const byId = (/** @type {string | undefined} */ wanted) => this.workflows.find(({ id }) => id === wanted);
    // A new visitor starts at one that has something to show without the model.
    return byId(this.#selectedId) ?? byId(this.#recorded[0]?.workflowId) ?? this.workflows[0];
  }

  /** The latest for each input, oldest first. */
  get cases() {
    const all = [...this.#recorded, ...this.#kept.runs.items];
    return [...new Map(all.map((asked) => [keyOf(asked.workflowId, asked.input), asked])).values()];
  }

  /** Those that another tab has saved too. */
  get takenIds() {
    return [...this.workflows, ...this.#kept.definitions.reread()].map((each) => each?.id);
  }

  get liveCount() {
    return this.#kept.runs.items.length;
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
    const [isSaved, isBundled] = [this.#kept.definitions.items, this.#bundled].map((list) =>
      list.some((each) => each?.id === id),
    );
    return isSaved ? (isBundled ? "edited" : "own") : "bundled";
  }

  /** Reads the workflows again, and plays back every example that has a recording. */
  async refresh() {
    const usable = this.#kept.definitions.items.filter((saved) =>
      validate(saved).every(({ level }) => level !== "error"),
    );
    const definitions = [...new Map([...this.#bundled, ...usable].map((each) => [each.id, each])).values()];
    const workflows = definitions.map((definition) => readWorkflow(definition));
    const playbacks = workflows.flatMap((workflow) =>
      workflow.examples.map((example) => this.#context.playback((models) => ask(models, workflow, example))),
    );
    this.#recorded = (await Promise.all(playbacks)).filter((asked) => asked !== null);
    this.workflows = workflows;
    // The evaluation view reads the workflows from here.
    const isSame = isSameJson(definitions, this.#context.content.workflows);
    this.#context.content.workflows = definitions;
    if (!isSame) this.#context.contentChanged();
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

  /**
   * @param {Workflow[]} workflows Each replaces the one with its id, and the first is selected.
   * @returns {Promise<() => Promise<void>>} What brings back those that were replaced.
   */
  async save(workflows) {
    const undos = workflows.map(({ id, definition }) => this.#replace(id, definition, this.takenIds.includes(id)));
    await this.refresh();
    this.select(workflows[0].id);
    return async () => {
      for (const undo of undos) await undo();
    };
  }

  /** @param {string} id If the site came with such a workflow, that comes back. Otherwise its cases go too. */
  async remove(id) {
    const undo = this.#replace(id, undefined, this.originOf(id) === "edited");
    await this.refresh();
    return undo;
  }

  /**
   * @param {string} id
   * @param {any} definition
   * @param {boolean} goesOn
   */
  #replace(id, definition, goesOn) {
    const gone = this.#kept.replace(id, definition, goesOn);
    return async () => {
      const hasNewerDraft = this.draft("definition", id).read() !== null;
      const isUntouched = !hasNewerDraft && isSameJson(this.#kept.definitionOf(id), definition);
      if (!gone.definition && !(isUntouched && goesOn)) return;
      // A workflow that has taken the id since is not overwritten.
      let free = id;
      for (let copy = 2; !isUntouched && this.takenIds.includes(free); copy++) free = `${id}-${copy}`;
      if (free !== id) gone.definition.name += " (brought back)";
      this.#kept.putBack(free, gone);
      await this.refresh();
      this.select(free);
    };
  }

  /**
   * @param {Case} asked
   * @returns {string} Its key among `inputsOf`.
   */
  keep({ id, workflowId, input, state, questions, answers, source, truncated, calls, ms, at }) {
    const key = keyOf(workflowId, input);
    // It may have been removed while the model ran.
    if (!this.takenIds.includes(workflowId)) return key;
    const asked = { id, workflowId, input, state, questions, answers, source, truncated, calls, ms, at };
    const others = (/** @type {Case} */ earlier) => keyOf(earlier.workflowId, earlier.input) !== key;
    this.#kept.runs.update((items) => [...items.filter(others), asked].slice(-MOST_RUNS_KEPT));
    this.#changed();
    return key;
  }

  /** @returns {() => void} What brings them back. */
  forgetRuns() {
    const forgotten = this.#kept.runs.reread();
    this.#kept.runs.update(() => []);
    this.#changed();
    return () => {
      const ids = this.takenIds;
      this.#kept.runs.update((items) => [...forgotten.filter(({ workflowId }) => ids.includes(workflowId)), ...items]);
      this.#changed();
    };
  }

  #changed() {
    const held = new Set([...this.workflows.map(({ id }) => id), ...this.#kept.runs.items.map(({ id }) => id)]);
    const hasLost = [...this.#held].some((id) => !held.has(id));
    this.#held = held;
    if (hasLost) this.dispatchEvent(new Event("removal"));
    this.dispatchEvent(new Event("change"));
  }
}
