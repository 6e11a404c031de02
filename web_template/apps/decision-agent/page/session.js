/** Plays one run at a time, live or from the recording, and keeps those of this visit. */

import { messageOf } from "../../../ui/format.js";
import { runAgent } from "../agent.js";
import { intendedCall, sampleTools } from "../playback.js";
import { historyOf } from "../policy.js";
import { spansOf } from "../step-questions.js";
import { toolbox } from "../toolbox.js";
import { askPrompt, confirmPrompt, heldPrompt } from "./prompts.js";
import { consequenceOf } from "./wording.js";

/** @import { AppContext, Models } from "../../shared/types.js" */
/** @import { Tool } from "../../tools/tool.js" */
/** @import { AgentOptions } from "../agent.js" */
/** @import { Example } from "../toolbox.js" */
/** @import { Call, Run } from "../types.js" */
/** @import { UserData } from "./user-data.js" */
/** @import { Controls } from "./settings-panel.js" */

/**
 * @typedef {object} Request
 * @property {string} goal
 * @property {Example} [example] It is played back. Without one, the run is live.
 * @property {{run: Run, index: number, tool?: string, call?: Call}} [reopen] `tool` is the one to offer first. A
 *   `call` is made without asking what the step should be.
 */

/**
 * @typedef {Request & {tools: Tool[], run: Run | null, prompt: HTMLElement | null, steered: boolean,
 *   unrecorded: boolean, stop: () => void}} Play `steered` says whether the person has had a hand in it.
 */
/** @typedef {ReturnType<typeof createSession>} Session */

const MAX_KEPT_RUNS = 100;

/**
 * @param {AppContext} context
 * @param {UserData} userData
 * @param {Controls} controls
 */
export function createSession(context, userData, controls) {
  const changes = new EventTarget();
  const changed = () => changes.dispatchEvent(new Event("change"));
  /** @type {Play[]} */
  let plays = [];
  /** @type {Play | undefined} */
  let current;

  /**
   * @template Value
   * @param {Play} play
   * @param {(answer: (value: Value) => void) => HTMLElement} build
   * @returns {Promise<Value>}
   */
  function waitFor(play, build) {
    return new Promise((resolve) => {
      play.prompt = build((value) => {
        Object.assign(play, { prompt: null, steered: true });
        resolve(value);
        changed();
      });
      changed();
    });
  }

  /** @param {Play} play */
  function liveTools(play) {
    return toolbox(userData.declarations(), {
      notes: userData.notes,
      onMessage: userData.onMessage,
      ask: (question, signal) =>
        new Promise((resolve, reject) => {
          signal?.addEventListener("abort", reject);
          waitFor(play, (answer) => askPrompt(question, answer)).then((reply) => resolve(String(reply ?? "")));
        }),
      fetch: controls.network.fetch,
    });
  }

  /**
   * @param {Play} play
   * @returns {Pick<AgentOptions, "onHeld" | "confirm">}
   */
  function person(play) {
    const { tools, example, reopen } = play;
    return {
      onHeld(step, { goal, steps }) {
        const history = historyOf(steps);
        if (reopen?.call && history.length === reopen.index) return reopen.call;
        const intended = example ? intendedCall(example, history) : null;
        const first = history.length === reopen?.index ? reopen.tool : undefined;
        return waitFor(play, (answer) =>
          heldPrompt({ step, tools, spans: spansOf(goal, history), intended, first }, answer),
        );
      },
      async confirm(call) {
        const tool = /** @type {Tool} */ (tools.find(({ id }) => id === call.tool));
        const preview = (await tool.preview?.(call.args).catch(messageOf)) ?? "";
        const isOff = tool.service && !example && !controls.network.isOn();
        const consequence = `${consequenceOf(tool, Boolean(example))}${isOff ? " Switch network tools on first." : ""}`;
        return waitFor(play, (answer) => confirmPrompt({ call, tool, consequence, preview }, answer));
      },
    };
  }

  /** @param {Request} request */
  async function start(request) {
    const { goal, example, reopen } = request;
    current?.stop();
    const stopper = new AbortController();
    const { signal } = stopper;
    /** @type {Play} */
    const play = {
      ...request,
      tools: [],
      run: null,
      prompt: null,
      steered: Boolean(reopen),
      unrecorded: false,
      stop: () => stopper.abort(),
    };
    // The recording knows only the tools that the site was bundled with.
    play.tools = example ? sampleTools(example, context.content.tools) : liveTools(play);
    const isReplaced = (/** @type {Play} */ earlier) => example && earlier.example === example && !earlier.steered;
    plays = [...plays.filter((earlier) => !isReplaced(earlier)).slice(1 - MAX_KEPT_RUNS), play];
    current = play;

    /** @param {Run} run */
    function onUpdate(run) {
      play.run = run;
      changed();
    }

    // A playback reaches no host.
    const allowedHosts = example ? new Set(context.hosts) : controls.network.allowedHosts;
    const options = {
      ...person(play),
      ...controls.options(),
      tools: play.tools,
      allowedHosts,
      reopen,
      signal,
      onUpdate,
    };
    /** @param {Models} model */
    const task = (model) => runAgent(goal, { ...options, model, ...(example && { engine: null }) });
    try {
      play.unrecorded = (await (example ? context.playback(task) : context.live(task))) === null;
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      play.prompt = null;
      changed();
    }
  }

  /** @type {string[]} */
  let notes = [];
  /** The runs that saved or found a deleted note go with it, and so from the exports. */
  async function forgetDeletedNotes() {
    const [before, now] = [notes, (await userData.notes.list()).map(({ text }) => text)];
    notes = now;
    for (const text of before.filter((note) => !now.includes(note))) {
      const quoted = JSON.stringify(text).slice(1, -1);
      const holds = (/** @type {Play} */ { example, run }) =>
        !example &&
        run?.steps.some(
          ({ call, result }) => call?.tool.startsWith("note_") && JSON.stringify(result ?? "").includes(quoted),
        );
      const deletes = current?.run?.steps.some(({ call }) => call?.tool === "note_delete");
      plays = plays.filter((play) => !holds(play) && !(deletes && play === current));
      // The run that deleted it stays in sight until the next one, to say so.
      if (current && holds(current) && !deletes && current.run?.status !== "running") current = undefined;
      changed();
    }
  }

  userData.changes.addEventListener("change", context.guard(forgetDeletedNotes));
  context.guard(forgetDeletedNotes)();
  return {
    changes,
    start: context.guard(start),
    current: () => current,
    runs: () => plays.flatMap(({ run }) => (run?.steps.length ? run : [])),
  };
}
