/** Shows how far the embedding of many passages has come, whichever view asked for it, and lets the person stop it. */

import { TabshipError } from "../../../lib/errors.js";
import { element, setText } from "../../../ui/dom.js";
import { count } from "../../../ui/format.js";
import { button } from "../../../ui/widgets/controls.js";

/** Fewer take a moment, and the bar would only flash. */
const FEWEST_PASSAGES_SHOWN = 64;

/** @param {import("../library.js").Library} library */
export function createEmbeddingBar(library) {
  let isStopping = false;
  const label = element("label", { for: "embedding-progress" });
  const progress = element("progress", { id: "embedding-progress" });
  const stop = button({ id: "embedding-stop", class: "button secondary" }, "Stop", () => {
    isStopping = true;
  });
  const bar = element("aside", { id: "embedding", class: "panel", hidden: true }, label, progress, stop);

  library.onProgress = (done, total) => {
    const wasStopping = isStopping;
    isStopping = false;
    bar.hidden = total < FEWEST_PASSAGES_SHOWN;
    if (wasStopping && done < total) {
      throw new TabshipError("input", "Embedding was stopped. The next search of these documents goes on from there.");
    }
    Object.assign(progress, { max: total || 1, value: done });
    setText(label, `Embedded ${done.toLocaleString("en")} of ${count(total, "passage")}`);
  };
  return bar;
}
