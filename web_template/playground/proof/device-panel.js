/** "Prove it on this device": runs the public cases here, shows how they agree with PyTorch, and saves the outcomes. */

import { element, fill, setText } from "../../ui/dom.js";
import { download } from "../../ui/download.js";
import { choiceSummary, count, messageOf } from "../../ui/format.js";
import { button } from "../../ui/widgets/controls.js";
import { labelled } from "../../ui/widgets/fields.js";
import { figureList, hintLine, row, stack } from "../../ui/widgets/layout.js";
import { taskButton } from "../task-button.js";
import { DeviceRun } from "./device-run.js";
import { differencesOf, figuresOf } from "./figures.js";

/** @import { Limits } from "../../lib/types.js" */
/** @import { ModelHost } from "../../ui/model-host.js" */

const MAX_NAME_LENGTH = 80;
const SYSTEMS = ["iPhone", "iPad", "Android", "Windows", "Mac", "CrOS", "Linux"];
const PURPOSE = "Runs the site's public cases here, and compares the answers with PyTorch's. Nothing is sent anywhere.";

/** @param {ModelHost} host */
export function createDevicePanel(host) {
  const start = taskButton(
    host,
    { id: "prove-start", class: "button primary" },
    ["Prove it on this device", "Stop"],
    prove,
  );
  const status = element("p", { id: "prove-status", class: "hint", role: "status", dir: "auto" });
  const findings = element("div", { id: "prove-findings", class: "panel card stack" });
  const guess = SYSTEMS.find((system) => navigator.userAgent.includes(system)) ?? "My device";
  const name = element("input", { id: "prove-device", type: "text", value: guess, maxlength: MAX_NAME_LENGTH });

  /** @type {Parameters<typeof taskButton>[3]} */
  async function prove(description, options, signal) {
    const run = new DeviceRun(description);
    fill(findings);
    setText(status, "Fetching the cases and the model…");
    // A phone that locks its screen stops the page.
    const awake = navigator.wakeLock?.request("screen").catch(() => null);
    try {
      await run.prepare(new URL(".", location.href));
      const goesOn = () => {
        setText(status, `Case ${run.answers.length + 1} of ${run.cases.length}…`);
        return !signal.aborted && host.options === options;
      };
      if (!signal.aborted) await run.answer((task) => host.use(task), goesOn);
      const cases = `${run.answers.length} of ${count(run.cases.length, "case")} run`;
      setText(status, `${description.name} · ${choiceSummary(run.path)} · ${cases}`);
      const own = description.verdicts.filter(({ variant }) => variant === run.path.variant);
      const limits = (own.find(({ backend }) => backend === "cpu") ?? own[0])?.limits ?? {};
      if (run.answers.length > 0 || run.error !== null) fill(findings, ...findingsOf(run, limits), saving(run));
    } catch (error) {
      setText(status, `It could not be run: ${messageOf(error)}`);
    }
    awake?.then((lock) => lock?.release());
  }

  /** @param {DeviceRun} run */
  function saving(run) {
    const save = () => download("tabship-outcomes.json", run.toFile(name.value.trim() || guess));
    return stack(
      labelled("This device's name", name, "The site's record will show it, if its owner judges the file."),
      row(button({ id: "prove-save", class: "button primary" }, "Save the outcomes", save)),
      hintLine(
        element("code", {}, "tabship check SITE --outcomes FILE"),
        " also compares whole results and the other limits, and gives the verdict.",
      ),
    );
  }

  return element("div", { id: "prove", class: "stack" }, hintLine(PURPOSE), row(start), status, findings);
}

/**
 * @param {DeviceRun} run
 * @param {Limits} limits
 */
function findingsOf({ agreement: { metrics }, answers, cases, error }, limits) {
  const figures = answers.length > 0 ? figuresOf(metrics, limits) : [];
  const differences = differencesOf(metrics, answers.length);
  const hasFault = metrics.not_finite || metrics.other_tokens || metrics.unexplained;
  const isWrong = error !== null || hasFault || figures.some(({ isBeyond }) => isBeyond);
  const isWhole = answers.length === cases.length;
  const headline = isWrong
    ? "This device does not give PyTorch's answers within the site's limits."
    : `This device agrees with PyTorch on the figures below${isWhole ? "" : ", so far"}.`;
  const tone = isWrong ? "danger" : isWhole && differences.length === 0 ? "good" : "warning";
  const sentences = [headline, ...(error === null ? [] : [`The model failed: ${error}`]), ...differences];
  return [
    element("p", { id: "prove-verdict", class: `notice ${tone}` }, sentences.join(" ")),
    figureList(figures.map(({ name, text, limit }) => [limit ? `${name} (${limit})` : name, text])),
  ];
}
