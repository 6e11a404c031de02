/** Runs a site's public cases on this device, and writes the file that `tabship check --outcomes` judges. */

import { browserOf } from "../../lib/device/browser.js";
import { findAdapter } from "../../lib/device/gpu-adapter.js";
import { sha256Of } from "../../lib/download/part.js";
import { TabshipError } from "../../lib/errors.js";
import { dumps, parseJson } from "../../lib/python-json.js";
import { openSite } from "../../lib/site/index.js";
import { messageOf } from "../../ui/format.js";
import { Agreement } from "./agreement.js";
import { connect } from "./calls.js";
import { publicResult } from "./chat-calls.js";

/** @import { Description, ModelInfo, PathName } from "../../lib/types.js" */
/** @import { Model } from "../../ui/model-host.js" */

const FETCHES_AT_ONCE = 8;

/** @param {URL} url */
async function fetchBytes(url) {
  const response = await fetch(url, { cache: "no-cache" });
  if (!response.ok) throw new TabshipError("download", `${url} gave status ${response.status}.`);
  return new Uint8Array(await response.arrayBuffer());
}

export class DeviceRun {
  agreement = new Agreement();
  /** @type {string[]} Each case's answer, as JSON. */
  answers = [];
  /** @type {string[]} The cases with PyTorch's answers, as JSON. */
  cases = [];
  /** @type {string | null} What the model did wrong, as opposed to the network. */
  error = null;
  /** @type {PathName & Partial<ModelInfo>} */
  path;
  #name;
  /** @type {Record<string, string>} */
  #files = {};
  /** @type {string | undefined} */
  #edition;
  #isSoftware = false;

  /** @param {Description} description */
  constructor({ name, choice }) {
    this.#name = name;
    this.path = choice;
  }

  /** @param {URL} siteUrl The hashes bind the file to these scripts, and the edition to the model. */
  async prepare(siteUrl) {
    const { index, model } = await openSite(siteUrl, this.#name);
    const waiting = [model.answers, ...index.code.filter((name) => !name.endsWith(".html"))];
    const fetchSome = async () => {
      for (let name = waiting.pop(); name; name = waiting.pop()) {
        const bytes = await fetchBytes(new URL(name, siteUrl));
        this.#files[name] = await sha256Of(bytes);
        if (name === model.answers) this.cases = new TextDecoder().decode(bytes).trimEnd().split("\n").slice(1);
      }
    };
    await Promise.all(Array.from({ length: FETCHES_AT_ONCE }, fetchSome));
    this.#edition = index.edition;
  }

  /**
   * @param {(task: (model: Model) => Promise<void>) => Promise<void>} withModel
   * @param {() => boolean} goesOn Asked before each case.
   */
  async answer(withModel, goesOn) {
    let hasLoaded = false;
    try {
      await withModel(async (model) => {
        [hasLoaded, this.path] = [true, model.info];
        this.#isSoftware = model.info.backend === "webgpu" && Boolean((await findAdapter())?.software);
        const calls = connect(model, parseJson, publicResult);
        for (const line of this.cases) {
          if (!goesOn()) return;
          const { case: stored, outcome } = JSON.parse(line);
          // `JSON.parse` loses key order and the spelling of floats.
          const exact = /** @type {any} */ (parseJson(line)).get("case");
          const texts = { state_json: dumps(exact.get("state")), questions_json: dumps(exact.get("questions")) };
          const asked = { ...texts, min_confidence: stored.min_confidence, script: outcome.script, withPublic: true };
          const answer = await calls.answer(asked);
          this.agreement.add(outcome, JSON.parse(answer).outcome);
          this.answers.push(answer);
        }
      });
    } catch (error) {
      if (!hasLoaded && !(error instanceof TabshipError && error.code === "backend")) throw error;
      this.error = messageOf(error);
    }
  }

  /** @param {string} device Its name. */
  toFile(device) {
    const { variant, compute, weights, engine, backend, adapter = null, notes = [] } = this.path;
    const facts = JSON.stringify({
      format: "tabship-outcomes",
      version: 1,
      device,
      browser: browserOf(),
      user_agent: navigator.userAgent,
      edition: this.#edition,
      files: this.#files,
      model: this.#name,
      path: { variant, compute, weights, engine, backend },
      adapter,
      software_adapter: this.#isSoftware,
      notes,
      error: this.error,
    });
    // The answers stay the texts that they are, since they may hold integers that a parse would round.
    return `${facts.slice(0, -1)},"answers":[\n${this.answers.join(",\n")}\n]}\n`;
  }
}
