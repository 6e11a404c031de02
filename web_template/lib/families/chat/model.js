import { Model } from "../../model.js";
import { splitOptions, withoutFunctions } from "../../options.js";
import { toData } from "../../python-json.js";
import { unlessAborted } from "../../react/abort.js";
import { streamReply } from "./stream.js";

/** @import { GenerateOptions, Generation, Prompt, TemplateOptions } from "./types.js" */

/** A model that writes replies. */
export class ChatModel extends Model {
  /** @type {Promise<unknown>} Settles when every reply that was asked for is over. */
  #replies = Promise.resolve();

  /**
   * A chat model's reply. Replies are written one after another, and other calls take their turns between tokens.
   * @param {Prompt} prompt
   * @param {GenerateOptions} [options]
   * @returns {Promise<Generation>}
   */
  async generate(prompt, options = {}) {
    const [{ onToken, onEnd, signal }, settings] = splitOptions(options, ["onToken", "onEnd"]);
    const args = [prompt, withoutFunctions(settings)].map((argument) => toData(argument, "An argument of generate()"));
    const begin = () => this.send(["generate", ...args], { signal });
    const reply = unlessAborted(this.#replies, signal).then(() =>
      streamReply(begin, () => this.send(["writeOn"], { signal }), { onToken, signal }),
    );
    this.#replies = Promise.allSettled([this.#replies, reply]).then(() => {});
    const generation = await reply;
    onEnd?.(generation.stop);
    return generation;
  }

  /**
   * `generate` as a chat engine offers it, for `WebAgent` and the apps.
   * @param {Prompt} prompt
   * @param {GenerateOptions["onToken"]} [onToken]
   * @param {GenerateOptions} [options]
   */
  async generateRaw(prompt, onToken, options = {}) {
    return (await this.generate(prompt, { ...options, onToken })).text;
  }

  /**
   * How many tokens a chat model reads for a prompt, its template's included. It runs nothing.
   * @param {Prompt} prompt
   * @param {TemplateOptions & Pick<GenerateOptions, "signal">} [options]
   * @returns {Promise<number>}
   */
  countTokens(prompt, options = {}) {
    return this.call("countTokens", [prompt], options);
  }

  /** @type {import("../models.js").Ask} */
  static ask(model, state) {
    const given = state instanceof Map ? state : new Map([["messages", state]]);
    const [tools, documents, templateVariables] = ["tools", "documents", "chat_template_kwargs"].map((key) =>
      given.get(key),
    );
    return model.generate(given.get("messages"), {
      tools,
      documents,
      templateVariables,
      maxTokens: 32,
      temperature: 0,
    });
  }
}
