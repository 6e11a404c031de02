/** Takes facts and whole memories in from files, and gives the memory out as one. */

import { TabshipError } from "../../../lib/errors.js";
import { element, fill, setText } from "../../../ui/dom.js";
import { count } from "../../../ui/format.js";
import { button } from "../../../ui/widgets/controls.js";
import { columns, hintLine, panel, row, stack } from "../../../ui/widgets/layout.js";
import { createImporter, downloadButton } from "../../shared/page/import-export.js";
import { factsToAdd, isArchive, readArchive } from "../archive.js";
import { parseFile, readStarter } from "../starter.js";

/** @import { UserFile } from "../../shared/types.js" */
/** @import { State } from "../types.js" */
/** @import { Session } from "./session.js" */

/** An export is one string, and browsers make none much longer. */
const MOST_EXPORT_BYTES = 500e6;

/** @param {State} state */
const sizeOf = ({ facts, events, ledger }) =>
  `${count(facts.size, "fact")}, ${count(events.size, "event")} and ${count(ledger.length, "ledger row")}`;

/**
 * Asks before something that cannot be undone.
 * @param {Session} session
 * @param {string} id
 */
function createConfirmation({ context, watch, refresh }, id) {
  const node = element("div", { id, class: "stack", role: "status", tabindex: -1 });
  // What was said of the memory, as a question or as an outcome, is untrue once it has changed again.
  watch(() => fill(node));
  return {
    element: node,
    clear: () => fill(node),
    /**
     * @param {{question: string, action: string, done: string}} words
     * @param {() => Promise<unknown>} task
     * @param {{action: string, done: string, task: () => Promise<unknown>}} [instead] A way that loses nothing.
     */
    ask({ question, action, done }, task, instead) {
      /** @type {(work: () => Promise<unknown>, outcome: string) => () => Promise<void>} */
      const carryOut = (work, outcome) =>
        context.guard(async () => {
          // The buttons go first, so that a second click cannot do it twice.
          fill(node);
          await work();
          await refresh();
          fill(node, element("p", { class: "notice good" }, outcome));
          node.focus();
        });
      const other = instead && carryOut(instead.task, instead.done);
      const buttons = row(
        other ? button({ id: `${id}-instead`, class: "button secondary" }, instead.action, other) : null,
        button({ id: `${id}-yes`, class: "button secondary destructive" }, action, carryOut(task, done)),
        button({ class: "button quiet" }, "Cancel", () => fill(node)),
      );
      fill(node, element("p", { class: "notice warning" }, `${question} Only an export can bring it back.`), buttons);
      node.focus();
    },
  };
}

/** @param {Session} session */
function createImport(session) {
  const { memory } = session;
  const confirmation = createConfirmation(session, "replace");

  /** @param {UserFile[]} files */
  async function take(files) {
    confirmation.clear();
    const parsed = files.map((file) => ({ name: file.name, value: parseFile(file) }));
    const archive = parsed.find(({ value }) => isArchive(value));
    if (!archive) {
      const facts = parsed.flatMap(({ name, value }) => readStarter(value, name).facts);
      return `Added ${count((await memory.remember(facts)).length, "fact")}.`;
    }
    const { name, value } = archive;
    if (files.length > 1) throw new TabshipError("input", `${name} is a whole memory. Import it by itself.`);
    const [other, present] = [readArchive(value, name), await memory.read()];
    const question = `${name} holds ${sizeOf(other)}. Replacing erases this memory, with its ${sizeOf(present)}.`;
    const fresh = factsToAdd(other, present, Date.now());
    const adding = {
      action: `Only add its ${count(fresh.length, "new fact")}`,
      done: "The new facts were added, and nothing was erased.",
      task: async () => memory.remember(factsToAdd(other, await memory.read(), Date.now())),
    };
    const words = { question, action: "Replace this memory", done: "The memory was imported." };
    confirmation.ask(words, () => memory.import(value, name), fresh.length > 0 ? adding : undefined);
    return "";
  }

  const importer = createImporter(
    {
      id: "import",
      label: "Facts, or an exported memory",
      hint: "Facts are added: one on each line, or a JSON list. With an export, from here or in laya-memory/1, you choose between adding and replacing.",
      mostBytes: MOST_EXPORT_BYTES,
      accept: ".txt,.md,.markdown,.json,.jsonl",
      multiple: true,
      placeholder: "The office is on the third floor.\nBackups run every night.",
    },
    take,
  );
  return panel({ title: "Import" }, importer, confirmation.element);
}

/** @param {Session} session */
export function createTransfer(session) {
  const { memory, starter } = session;
  const size = element("p");
  session.watch((state) => setText(size, `This memory holds ${sizeOf(state)}.`));
  const exporter = downloadButton({ id: "export", label: "Export as JSON", name: "memory.json" }, async () =>
    JSON.stringify(await memory.export()),
  );
  const exportHint = "The file has every text that was not forgotten, and all of the model's answers.";

  const confirmation = createConfirmation(session, "clear");
  const erase = button({ id: "erase", class: "button secondary" }, "Erase everything", () => {
    const question = "This erases the whole memory: every fact, event and ledger row.";
    confirmation.ask({ question, action: "Erase", done: "The memory is empty." }, () => memory.erase());
  });
  const restart = button({ id: "restart", class: "button secondary" }, "Start over", () => {
    const question = "This erases the whole memory, and begins again with this site's facts.";
    confirmation.ask({ question, action: "Start over", done: "The first facts are back." }, async () => {
      await memory.erase();
      await memory.remember(starter.facts);
    });
  });

  return columns(
    "even",
    createImport(session),
    stack(
      panel({ title: "Export" }, size, hintLine(exportHint), exporter),
      panel({ title: "Erase" }, row(restart, erase), confirmation.element),
    ),
  );
}
