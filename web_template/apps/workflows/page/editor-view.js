/** Edits a workflow as JSON, with its problems and its diagram alongside, and takes in people's own files. */

import { TabshipError } from "../../../lib/errors.js";
import { element, fill, setText } from "../../../ui/dom.js";
import { download } from "../../../ui/download.js";
import { count, quoted } from "../../../ui/format.js";
import { tag } from "../../../ui/widgets/controls.js";
import { labelled } from "../../../ui/widgets/fields.js";
import { columns, panel, row, stack } from "../../../ui/widgets/layout.js";
import { jsonText, readJson } from "../../shared/json.js";
import { createImporter } from "../../shared/page/import-export.js";
import { readWorkflowFiles, requireSmall } from "../files.js";
import { validate } from "../validation/index.js";
import { readWorkflow } from "../workflow.js";
import { createDiagram, pathPicture } from "./diagrams.js";
import { starter } from "./starter.js";

/** @import { AppContext, UserFile } from "../../shared/types.js" */
/** @import { Problem, Workflow } from "../types.js" */
/** @import { Session } from "./session.js" */

const PAUSE_IN_TYPING_MS = 250;
const NEWER_DRAFT = "That workflow has newer changes. Save or discard them first.";

/**
 * @param {string} text
 * @param {Session} session
 * @returns {{problems: Problem[], workflow?: Workflow}}
 */
function examine(text, session) {
  let definition;
  try {
    definition = readJson(requireSmall({ name: "The text", text }));
  } catch (error) {
    if (!(error instanceof TabshipError)) throw error;
    return { problems: [{ level: "error", at: "", message: error.message }] };
  }
  const problems = validate(definition);
  const holder = session.workflows.find((other) => other !== session.workflow && other.id === definition?.id);
  if (holder) problems.unshift({ level: "error", at: "id", message: `is also the id of “${holder.name}”.` });
  return problems.some(({ level }) => level === "error")
    ? { problems }
    : { problems, workflow: readWorkflow(definition) };
}

/** @param {Workflow[]} workflows */
const namesOf = (workflows) => quoted(workflows.map(({ name }) => name));

/** @param {Problem} problem */
function problemItem({ level, at, message }) {
  const words = element("span", { dir: "auto" }, at && element("code", {}, at), ` ${message}`);
  return element(
    "li",
    { "data-level": level },
    level === "error" ? tag("Error", "danger") : tag("Warning", "warning"),
    words,
  );
}

/**
 * @param {AppContext} context
 * @param {Session} session
 */
export function createEditorView(context, session) {
  const draft = () => session.draft("definition", session.workflow.id);
  let timer = 0;

  const area = element("textarea", { id: "definition", class: "code workflow-source", wrap: "off" });
  const status = element("p", { id: "editor-status", role: "status" });
  const problemList = element("ul", { id: "problems", class: "workflow-problems" });
  const preview = createDiagram("preview");
  /** @type {(id: string, kind: string, label: string, task: () => unknown) => HTMLButtonElement} */
  const action = (id, kind, label, task) => context.button({ id, class: `button ${kind}` }, label, task);

  const save = action("save-workflow", "primary", "Save", async () => {
    const { workflow } = check();
    if (!workflow) throw new TabshipError("input", "The workflow has errors, so it was not saved.");
    // Under a new id it is a copy, and the original is as it was saved.
    draft().write(null);
    await session.save([workflow]);
  });
  const discard = action("discard-changes", "quiet", "Discard changes", () => {
    const [{ id, name }, text] = [session.workflow, area.value];
    draft().write(null);
    show();
    context.offerUndo(`Discarded the changes to “${name}”.`, () => {
      if (session.draft("definition", id).read() !== null) throw new TabshipError("input", NEWER_DRAFT);
      session.draft("definition", id).write(text);
      session.select(id);
    });
  });
  const remove = action("remove-workflow", "quiet destructive", "", async () => {
    const { id, name } = session.workflow;
    const done = session.originOf(id) === "edited" ? `Restored the original “${name}”.` : `Removed “${name}”.`;
    context.offerUndo(done, await session.remove(id));
  });
  const create = action("new-workflow", "secondary", "New", () => {
    return session.save([readWorkflow(starter(session.takenIds))]);
  });
  const keep = action("download-workflow", "secondary", "Download", () =>
    download(`${session.workflow.id}.json`, area.value),
  );

  area.addEventListener("input", () => {
    draft().write(area.value);
    clearTimeout(timer);
    timer = window.setTimeout(check, PAUSE_IN_TYPING_MS);
  });

  function check() {
    const { problems, workflow } = examine(area.value, session);
    const errors = problems.filter(({ level }) => level === "error").length;
    const isDraft = draft().read() !== null;
    const where =
      session.originOf(session.workflow.id) === "bundled" ? "as it came with the site" : "and saved in this browser";
    const verdict = problems.length > 0 ? `Usable with ${count(problems.length, "warning")}` : "Valid";
    const valid = `${verdict}, ${isDraft ? "and not saved yet" : where}.`;
    status.className = `notice ${workflow ? (problems.length > 0 ? "warning" : "good") : "danger"}`;
    setText(status, workflow ? valid : `${count(errors, "error")} to mend before this can be saved.`);
    area.ariaInvalid = String(!workflow);
    discard.hidden = !isDraft;
    fill(problemList, ...problems.map(problemItem));
    preview.element.hidden = !workflow;
    if (workflow) preview.show(pathPicture(workflow));
    return { workflow };
  }

  function show() {
    const { id, definition } = session.workflow;
    const text = draft().read() ?? jsonText(definition);
    if (area.value !== text) area.value = text;
    const origin = session.originOf(id);
    remove.hidden = origin === "bundled";
    setText(remove, origin === "edited" ? "Restore the original" : "Remove");
    check();
  }

  /** @param {UserFile[]} files */
  async function take(files) {
    const { workflows, warnings } = readWorkflowFiles(files);
    const replaced = session.workflows.filter((known) => workflows.some(({ id }) => id === known.id));
    const undo = await session.save(workflows);
    if (replaced.length > 0) context.offerUndo(`Replaced ${namesOf(replaced)}.`, undo);
    const replacing = replaced.length > 0 ? `, in place of ${namesOf(replaced)}` : "";
    return `Saved ${namesOf(workflows)}${replacing}.${warnings.length > 0 ? ` See ${count(warnings.length, "warning")}.` : ""}`;
  }

  const importer = createImporter(
    {
      id: "import",
      label: "A workflow, or a list of them, as JSON",
      hint: "It stays in this browser. One with a known id takes that workflow's place.",
      placeholder: '{"id": "…", "name": "…", "start": "…", "nodes": {…}}',
      multiple: true,
    },
    take,
  );
  const source = panel(
    { title: "Definition", actions: [create, keep] },
    labelled("JSON", area, "Saving under a new id makes a copy."),
    row(save, discard, remove),
  );
  const side = stack(
    panel({ title: "Check" }, status, problemList, preview.element),
    panel({ title: "Load your own" }, importer),
  );
  return { element: columns("even", source, side), show };
}
