/** Times the page's model in the visitor's browser, as `tabship bench` does. */

import { timeModel } from "../lib/bench.js";
import { element, fill, setText } from "../ui/dom.js";
import { count, messageOf, milliseconds, runtimeSummary } from "../ui/format.js";
import { figureList } from "../ui/widgets/layout.js";
import { taskButton } from "./task-button.js";

/** @import { Timings } from "../lib/bench.js" */
/** @import { ModelHost } from "../ui/model-host.js" */

/** @param {Timings} timings */
function figuresOf({ coldLoadMs, cachedLoadMs, firstCallMs, medianMs, p95Ms }) {
  const loads = { "Cold load": coldLoadMs, "Cached load": cachedLoadMs };
  const figures = Object.entries({ ...loads, "First call": firstCallMs, Median: medianMs, p95: p95Ms });
  return figureList(figures.flatMap(([name, ms]) => (ms === null ? [] : [[name, milliseconds(ms)]])));
}

/** @param {ModelHost} host */
export function createSpeedPanel(host) {
  const start = taskButton(
    host,
    { id: "speed-start", class: "button quiet" },
    ["Time it here", "Stop timing"],
    measure,
  );
  const figures = element("div", { id: "speed-figures", class: "panel card" });
  const status = element("p", { id: "speed-status", class: "hint", role: "status", dir: "auto" });

  /** @type {Parameters<typeof taskButton>[3]} */
  async function measure(description, options, signal) {
    fill(figures);
    setText(status, "Timing…");
    try {
      // The page's own model is replaced, since a second copy might not fit.
      /** @type {import("../lib/bench.js").WithFreshModel} */
      const withFreshModel = (task) => {
        host.configure(options);
        return host.use(task);
      };
      const timings = await timeModel(description, withFreshModel, { signal });
      signal.throwIfAborted();
      const calls = `${count(timings.callsMs.length, "call")} on “${timings.example}”`;
      fill(figures, figuresOf(timings));
      setText(status, `${description.name} · ${runtimeSummary(timings.info)} · ${calls}`);
    } catch (error) {
      setText(status, signal.aborted ? "Stopped." : `It could not be timed: ${messageOf(error)}`);
    }
  }

  let timedOptions = host.options;
  host.addEventListener("change", () => {
    if (host.options === timedOptions) return;
    timedOptions = host.options;
    fill(figures);
    setText(status, "");
  });

  return element(
    "section",
    { id: "speed", class: "speed", "aria-labelledby": "speed-heading" },
    element("h2", { id: "speed-heading" }, "Speed"),
    element("p", { class: "lede" }, "Loads the model afresh on this device, and answers the first example repeatedly."),
    start,
    figures,
    status,
  );
}
