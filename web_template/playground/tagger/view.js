/** The playground for taggers: a text on one side, and on the other its entities and the text without them. */

import { inUnits, unitsOf } from "../../lib/families/text/windows.js";
import { element, setText } from "../../ui/dom.js";
import { count, difference, messageOf, percent, tokenCount } from "../../ui/format.js";
import { button, sectionHead } from "../../ui/widgets/controls.js";
import { hintLine, table } from "../../ui/widgets/layout.js";
import { fieldsEditor } from "../workbench/fields-editor.js";
import { markedText } from "../workbench/marked-text.js";
import { createRequestView } from "../workbench/request-view.js";
import { redacted } from "./redaction.js";

/** @import { Entity } from "../../lib/families/tagger/entities.js" */
/** @typedef {{entities: Entity[], usage: import("../../lib/families/text/encoding.js").Usage}} Result */

const USAGE = `const text = "Ada Lovelace lived in London.";
for (const { entity_group, start, end } of await model.tag(text)) {
  console.log(entity_group, text.slice(start, end));
}`;
const MOST_ROWS = 50;
// Each next hue lies far from all that came before.
const GOLDEN_ANGLE = 137.5;

/** @type {(text: string, entities: Entity[]) => HTMLElement} */
function redactionCard(text, entities) {
  const shown = element("p", { id: "redacted", class: "marked", dir: "auto" }, redacted(text, entities));
  const status = element("span", { class: "hint", role: "status" });
  const copy = button({ id: "copy-redacted", class: "button quiet" }, "Copy", async () => {
    const copied = navigator.clipboard.writeText(shown.textContent ?? "");
    setText(status, await copied.then(() => "Copied", messageOf));
  });
  const head = sectionHead(element("h3", {}, "Redacted"), status, copy);
  return element(
    "article",
    { class: "answer" },
    head,
    shown,
    hintLine("A model misses things. Read it before you share it."),
  );
}

/** @type {(text: string, entities: Entity[]) => Node[]} */
function listOf(text, entities) {
  if (entities.length === 0) return [hintLine("The model finds no entity here.")];
  const rows = entities.slice(0, MOST_ROWS).map((e) => [text.slice(e.start, e.end), e.entity_group, percent(e.score)]);
  const more = entities.length > MOST_ROWS ? [hintLine(`And ${entities.length - MOST_ROWS} more.`)] : [];
  return [table(["Text", "Kind", "Score"], rows, "Entities"), ...more];
}

/** @type {(live: Entity[], recorded: Entity[]) => {agrees: boolean, text: string}} */
function matchOf(live, recorded) {
  const [ours, theirs] = [live, recorded].map((all) => String(all.map((e) => [e.entity_group, e.start, e.end])));
  if (ours !== theirs) return { agrees: false, text: "The entities differ from PyTorch's recording." };
  const gap = Math.max(0, ...live.map(({ score }, i) => Math.abs(score - recorded[i].score)));
  return { agrees: true, text: `The entities match PyTorch's recording; worst Δp ${difference(gap)}.` };
}

/** @type {import("../workbench/request-view.js").Task<string[], Result>} */
const TAGGING = {
  name: "tagger",
  heading: "Entities",
  usage: () => USAGE,
  createEditor: fieldsEditor([{ id: "text", title: "Text", hint: "All of it is read", rows: 8 }]),
  recordings: (examples) =>
    examples.map(({ name, state_json, result }) => {
      const text = JSON.parse(state_json);
      const entities = Array.from(result.entities, (entity) => inUnits(entity, unitsOf(text)));
      return { name, request: [text], result: { ...result, entities } };
    }),
  keyOf: ([text]) => text,
  validate() {},
  async compute(model, [text]) {
    const entities = await model.tag(text);
    return { entities, usage: entities.usage };
  },
  reportOf([text], { entities, usage }, recorded, meta) {
    const kinds = [...new Set(Array.from(meta.labels, (label) => label.replace(/^[^-]*-/, "")))];
    const marks = entities.map(({ start, end, entity_group: label, score }) => {
      return { start, end, label, hint: percent(score), hue: kinds.indexOf(label) * GOLDEN_ANGLE };
    });
    return {
      size: `${tokenCount(usage)}, ${count(entities.length, "span")}`,
      body: [
        element("article", { class: "answer" }, markedText(text, marks), ...listOf(text, entities)),
        redactionCard(text, entities),
      ],
      match: recorded && matchOf(entities, recorded.entities),
    };
  },
};

/** @param {import("../../ui/model-host.js").ModelHost} host */
export const createView = (host) => createRequestView(host, TAGGING);
