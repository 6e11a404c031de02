/** Takes text from a person, as files or pasted, and hands text back as a download. */

import { TabshipError } from "../../../lib/errors.js";
import { element, setText } from "../../../ui/dom.js";
import { download } from "../../../ui/download.js";
import { messageOf } from "../../../ui/format.js";
import { button } from "../../../ui/widgets/controls.js";
import { hintLine, row } from "../../../ui/widgets/layout.js";
import { PASTED } from "../json.js";
import { guard, guardedButton } from "./error-bar.js";

/** @import { UserFile } from "../types.js" */

/** @typedef {(files: UserFile[]) => unknown} OnFiles */
/** @typedef {{id: string, label: string, accept?: string, multiple?: boolean, mostBytes?: number}} PickerOptions */

// As in bundles/apps/user_files.py.
const MAX_BYTES = 20e6;
const NOT_TEXT = Object.freeze({
  "%PDF-": "a PDF",
  "PK\x03\x04": "an Office document or an archive",
  "\xd0\xcf\x11\xe0": "an Office document",
  "{\\rtf": "rich text",
});

/**
 * @param {File[]} files
 * @param {number} [mostBytes]
 */
function readFiles(files, mostBytes = MAX_BYTES) {
  if (files.reduce((sum, { size }) => sum + size, 0) > mostBytes) {
    throw new TabshipError("input", `That is more than ${mostBytes / 1e6} MB, the most that this page reads at once.`);
  }
  return Promise.all(files.map(async (file) => ({ name: file.name, text: await textOf(file) })));
}

/** @param {File} file */
async function textOf(file) {
  const bytes = await file.arrayBuffer();
  const refusal = `${file.name} is not UTF-8 text. Save it again with the UTF-8 encoding.`;
  const opening = new TextDecoder("latin1").decode(bytes.slice(0, 8));
  const kind = Object.entries(NOT_TEXT).find(([start]) => opening.startsWith(start))?.[1];
  if (kind)
    throw new TabshipError("input", `${file.name} is ${kind}, which cannot be read. Save its text as a .txt file.`);
  let text;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new TabshipError("input", refusal);
  }
  if (text.includes("\0")) throw new TabshipError("input", refusal);
  return text.replace(/\r\n?/g, "\n");
}

/**
 * @param {string} id
 * @param {OnFiles} onFiles
 */
function createReceiver(id, onFiles) {
  const problem = element("p", { id: `${id}-problem`, class: "problem", role: "alert", dir: "auto" });
  const done = element("p", { id: `${id}-done`, class: "hint", role: "status", dir: "auto" });
  return {
    messages: [problem, done],
    /**
     * @param {() => UserFile[] | Promise<UserFile[]>} read
     * @returns {Promise<boolean>} Whether the files were accepted.
     */
    async take(read) {
      setText(problem, "");
      setText(done, "");
      try {
        const outcome = await onFiles(await read());
        if (typeof outcome === "string") setText(done, outcome);
        return true;
      } catch (error) {
        setText(problem, messageOf(error));
        return false;
      }
    },
  };
}

/**
 * @param {PickerOptions} options
 * @param {ReturnType<typeof createReceiver>} receiver
 */
function chooser({ id, label, accept = ".json,.jsonl", multiple = false, mostBytes }, receiver) {
  const input = element("input", { id, type: "file", accept, multiple, class: "sr-only" });
  input.addEventListener("change", () => {
    const files = [...(input.files ?? [])];
    // So that choosing the same file again, once it is mended, counts as a change.
    input.value = "";
    if (files.length > 0) receiver.take(() => readFiles(files, mostBytes));
  });
  return element("label", { class: "button secondary file-button" }, label, input);
}

/**
 * Takes files that are chosen or dropped, or pasted text. If `onFiles` returns a string, that is shown.
 * @param {PickerOptions & {hint?: string, placeholder?: string}} options
 * @param {OnFiles} onFiles
 */
export function createImporter(options, onFiles) {
  const { id, label, hint, multiple, placeholder = "" } = options;
  const receiver = createReceiver(id, onFiles);
  const area = element("textarea", { id: `${id}-text`, class: "code", rows: 4, placeholder });
  const add = guardedButton({ id: `${id}-add`, class: "button secondary" }, "Use pasted text", async () => {
    const accepted = await receiver.take(() => {
      if (area.value.trim() === "") throw new TabshipError("input", "Paste some text first, or choose a file.");
      return readFiles([new File([area.value], PASTED)]);
    });
    if (accepted) area.value = "";
  });
  const choose = chooser(
    { ...options, id: `${id}-file`, label: multiple ? "Choose files" : "Choose a file" },
    receiver,
  );
  const box = element(
    "div",
    { class: "importer labelled" },
    element("label", { for: area.id }, label),
    hint ? hintLine(hint) : null,
    area,
    row(add, choose, element("span", { class: "hint drop-hint" }, "or drop it here")),
    ...receiver.messages,
  );
  box.addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
  box.addEventListener("drop", (event) => {
    const files = [...(event.dataTransfer?.files ?? [])];
    if (files.length === 0) return;
    event.preventDefault();
    receiver.take(() => {
      if (files.length > 1 && !multiple) throw new TabshipError("input", "Drop one file at a time.");
      return readFiles(files, options.mostBytes);
    });
  });
  return box;
}

/**
 * @param {{id: string, label: string, name: string}} names
 * @param {() => string | Promise<string>} write
 */
export function downloadButton({ id, label, name }, write) {
  const press = guard(async () => download(name, await write()));
  return button({ id, class: "button secondary" }, label, press);
}
