/** Offers the site's chat models as the engine. None is downloaded until it is picked. */

import { openSite } from "../../../lib/site/index.js";
import { describe, load } from "../../../lib/tabship.js";
import { element, setText } from "../../../ui/dom.js";
import { choiceSummary, megabytes, messageOf } from "../../../ui/format.js";
import { labelled } from "../../../ui/widgets/fields.js";
import { useEngine } from "./engine.js";

/** @import { Model } from "../../../lib/tabship.js" */
/** @import { Progress } from "../../../lib/types.js" */

const siteUrl = new URL("../../../", import.meta.url);

/** @param {import("../../shared/types.js").AppContext} context */
export function createChatEnginePicker({ host, guard }) {
  const select = element("select", { id: "engine-model" }, new Option("None", ""));
  const status = element("p", { id: "engine-status", class: "hint", role: "status" });
  const field = element("div", { hidden: true }, labelled("Engine for held steps", select), status);
  /** @type {Model | null} */
  let loaded = null;

  async function offer() {
    const { models } = (await openSite(siteUrl)).index;
    for (const { name } of models.filter(({ family }) => family === "chat")) {
      // Picking one that cannot be loaded gives the reason.
      const described = await describe(siteUrl, { model: name }).catch(() => null);
      select.append(new Option(described ? `${name} (up to ${megabytes(described.choice.bytes)})` : name, name));
      field.hidden = false;
    }
  }

  /** @param {string} note */
  function unplug(note) {
    useEngine(null);
    loaded?.dispose();
    loaded = null;
    setText(status, note);
  }

  /** @param {unknown} error */
  function giveUp(error) {
    select.value = "";
    unplug(`The engine is not available: ${messageOf(error)}`);
  }

  /** @param {string} name */
  async function plug(name) {
    /** @param {Progress} progress */
    const onProgress = ({ loadedBytes, totalBytes }) =>
      setText(status, `Loading… ${megabytes(loadedBytes)} of ${megabytes(totalBytes)}`);
    const model = await load(siteUrl, { model: name, backend: host.options.backend, onProgress });
    loaded = model;
    model.lost.then((error) => loaded === model && giveUp(error));
    useEngine(model);
    setText(status, `Ready: ${choiceSummary(model.info)}. A small model's steps are well formed, but often wrong.`);
  }

  select.addEventListener("change", async () => {
    unplug(select.value && "Loading…");
    if (!select.value) return;
    select.disabled = true;
    await plug(select.value).catch(giveUp);
    select.disabled = false;
  });
  if ((host.description?.models.length ?? 0) > 1) guard(offer)();
  return field;
}
