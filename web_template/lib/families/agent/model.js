import { Model } from "../../model.js";
import { readOptions, readPrompt, rollOut } from "./planner.js";

/** @import { Plan, PlanOptions, Step } from "./planner.js" */
/** @import { Tool } from "./tools/definitions.js" */

/** A model that turns a prompt into tool calls. */
export class AgentModel extends Model {
  /**
   * An agent's first step for a prompt: a tool call, a call that names what it lacks, or an abstention.
   * @param {string} prompt
   * @returns {Promise<Step>}
   */
  async dispatch(prompt) {
    return this.call("dispatch", readPrompt(prompt));
  }

  /**
   * An agent's steps for a prompt, each chosen after reading the results of those before it.
   * Every step waits its own turn, so `execute` may call this model or another.
   * @param {string} prompt
   * @param {PlanOptions} [options]
   * @returns {Promise<Plan>}
   */
  async plan(prompt, options = {}) {
    const text = readPrompt(prompt);
    const settings = readOptions(options, ["maxSteps", "execute"]);
    return rollOut((history) => this.send("planStep", text, history), settings);
  }

  /**
   * The tools that an agent chooses among now. `meta.tools` are those that it was shipped with.
   * @returns {Promise<Tool[]>}
   */
  tools() {
    return this.call("tools");
  }

  /**
   * Gives an agent another tool, without training. The first new one downloads the tool tower.
   * @param {object} definition In LocalAgent's form, OpenAI's or MCP's, with `examples` of requests if there are any.
   * @returns {Promise<Tool[]>}
   */
  addTool(definition) {
    return this.call("addTool", definition);
  }

  /**
   * @param {string} name
   * @returns {Promise<Tool[]>}
   */
  removeTool(name) {
    return this.call("removeTool", name);
  }

  /** @type {import("../models.js").Ask} */
  static ask = (model, prompt) => model.dispatch(prompt);
}
