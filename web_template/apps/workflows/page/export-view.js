/** Hands the runs over as linked data or JSON, and shows the vocabulary that the linked data uses. */

import { element, setText } from "../../../ui/dom.js";
import { count } from "../../../ui/format.js";
import { menu } from "../../../ui/widgets/fields.js";
import { columns, panel, row } from "../../../ui/widgets/layout.js";
import { downloadButton } from "../../shared/page/import-export.js";
import { runsAsJson, runsAsJsonLd, runsAsTurtle } from "../exports.js";
import { LINKS } from "../vocabulary.js";
import { createDiagram } from "./diagrams.js";
import { settingPercent } from "./widgets.js";

/** @import { Session } from "./session.js" */

const FORMATS = Object.freeze([
  { suffix: "ttl", label: "Turtle", write: runsAsTurtle },
  { suffix: "jsonld", label: "JSON-LD", write: runsAsJsonLd },
  { suffix: "json", label: "JSON", write: runsAsJson },
]);
const SCOPES = Object.freeze({ one: "This workflow", all: "All workflows" });
const MOST_CHARACTERS_SHOWN = 60_000;

/** @param {Session} session */
export function createExportView(session) {
  const scopes = menu({ id: "export-scope", label: "Runs of" }, Object.entries(SCOPES), show);
  const labels = Object.entries(FORMATS.map(({ label }) => label));
  const formats = menu({ id: "export-format", label: "Preview" }, labels, show);
  const summary = element("p", { id: "export-summary" });
  const listing = element("pre", { id: "export-preview", class: "listing export-preview", tabindex: 0 });
  const schema = createDiagram("vocabulary");
  const inScope = () => (scopes.select.value === "all" ? session.workflows : [session.workflow]);
  /** @param {(typeof FORMATS)[number]} format */
  const written = ({ write }) => write(inScope(), session.runsOf(inScope()));

  function show() {
    const held = `${count(session.runsOf(inScope()).length, "run")} and ${count(inScope().length, "workflow")}`;
    setText(summary, `${held}, routed at a threshold of ${settingPercent(session.threshold)}.`);
    const text = written(FORMATS[Number(formats.select.value)]);
    setText(listing, text.length > MOST_CHARACTERS_SHOWN ? `${text.slice(0, MOST_CHARACTERS_SHOWN)}\n…` : text);
    const classes = new Set(LINKS.flatMap(([, from, to]) => [from, to]));
    const links = LINKS.filter(([, from, to]) => from !== to).map(([label, from, to]) => ({ label, from, to }));
    schema.show({
      label: "Classes and properties",
      nodes: Array.from(classes, (id) => ({ id, label: id, shape: "pill" })),
      edges: links,
    });
  }

  const buttons = FORMATS.map((format) => {
    const names = { id: `export-${format.suffix}`, label: `Download ${format.label}`, name: `runs.${format.suffix}` };
    return downloadButton(names, () => written(format));
  });
  const files = panel(
    { title: "Export runs", actions: [scopes.element] },
    summary,
    row(...buttons),
    formats.element,
    listing,
  );
  const hint =
    "Turtle and JSON-LD hold the same statements. Each decision is followedBy the next, and each kind of node is a Node.";
  return { element: columns("even", files, panel({ title: "Vocabulary", hint }, schema.element)), show };
}
