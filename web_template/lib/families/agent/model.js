import { Model } from "../../model.js";
import { splitOptions } from "../../options.js";
import { unlessAborted } from "../../react/abort.js";
import { readOptions, readPrompt, rollOut } from "./planner.js";

/** @import { CallOptions } from "../../types.js" */
/** @import { Plan, PlanOptions, Step } from "./planner.js" */
/** @import { Tool } from "./tools/definitions.js" */

/** A model that turns a prompt into tool calls. */
export class AgentModel extends Model {
  /**
   * An agent's first step for a prompt: a tool call, a call that names what it lacks, or an abstention.
   * @param {string} prompt
   * @param {CallOptions} [options]
   * @returns {Promise<Step>}
   */
  async dispatch(prompt, options = {}) {
    return this.callPlain("dispatch", [readPrompt(prompt)], options);
  }

  /**
   * An agent's steps for a prompt, each chosen after reading the results of those before it.
   * Every step waits its own turn, so `execute` may call this model or another.
   * @param {string} prompt
   * @param {PlanOptions & CallOptions} [options]
   * @returns {Promise<Plan>}
   */
  async plan(prompt, options = {}) {
    const text = readPrompt(prompt);
    const [{ signal }, rest] = splitOptions(options);
    const settings = readOptions(rest, ["maxSteps", "execute"]);
    return unlessAborted(
      rollOut((history) => this.send(["planStep", text, history], { signal }), settings),
      signal,
    );
  }

  /**
   * The tools that an agent chooses among now. `meta.tools` are those that it was shipped with.
   * @param {CallOptions} [options]
   * @returns {Promise<Tool[]>}
   */
  tools(options = {}) {
    return this.callPlain("tools", [], options);
  }

  /**
   * Gives an agent another tool, without training. The first new one downloads the tool tower.
   * @param {object} definition In LocalAgent's form, OpenAI's or MCP's, with `examples` of requests if there are any.
   * @param {CallOptions} [options]
   * @returns {Promise<Tool[]>}
   */
  addTool(definition, options = {}) {
    return this.callPlain("addTool", [definition], options);
  }

  /**
   * @param {string} name
   * @param {CallOptions} [options]
   * @returns {Promise<Tool[]>}
   */
  removeTool(name, options = {}) {
    return this.callPlain("removeTool", [name], options);
  }

  /** @type {import("../models.js").Ask} */
  static ask = (model, prompt) => model.dispatch(prompt);
}
