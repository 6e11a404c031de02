/** Writes and reads tool calls. They look like XML, but a value is taken as it stands, since models seldom escape. */

/** @import { Arguments, Call } from "./types.js" */

/** @typedef {Map<string, string[]>} Signatures Each tool's arguments, by its name. */

export const NAME = String.raw`[A-Za-z_][\w-]*`;
const ELEMENT = new RegExp(String.raw`<(${NAME})\s*>(.*?)</\1\s*>`, "gs");
const LEAF = new RegExp(String.raw`<(${NAME})\s*>([^<]*)</\1\s*>`, "g");
const OPENING = new RegExp(String.raw`<(${NAME})(?:\s+name\s*=\s*["']?(${NAME})["']?)?\s*(/?)>`, "g");
/** @type {Readonly<Record<string, string>>} */
const ENTITIES = Object.freeze({ lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" });

/** @param {string} text */
export const escaped = (text) => text.replace(/&(?=\w+;)/g, "&amp;").replaceAll("<", "&lt;");

/** @param {string} text */
function unescaped(text) {
  const [, literal] = /^<!\[CDATA\[(.*)\]\]>$/s.exec(text) ?? [];
  return literal ?? text.replace(/&(lt|gt|amp|quot|apos);/g, (_, name) => ENTITIES[name]);
}

/** @param {Call} call */
export function spellCall({ name, args }) {
  const elements = Object.entries(args).map(([key, value]) => `<${key}>${escaped(value)}</${key}>`);
  return `<${name}>${elements.join("")}</${name}>`;
}

/**
 * The call that a tool's `usage` shows. Whatever encloses its arguments is passed over.
 * @param {{name: string, usage?: string}} tool
 * @returns {Call}
 */
export function sampleCall({ name, usage = "" }) {
  const leaves = [...usage.matchAll(LEAF)].filter(([, key, value]) => key !== name || value.trim());
  return { name, args: Object.fromEntries(leaves.map(([, key, value]) => [key, unescaped(value.trim())])) };
}

/**
 * The first element that names a tool, as `<weather>` or as `<tool name="weather">`.
 * @param {string} output
 * @param {Signatures} signatures
 * @returns {{name: string, body: string, isClosed: boolean} | null}
 */
export function findCall(output, signatures) {
  for (const { 0: whole, 1: tag, 2: named, 3: isEmpty, index } of output.matchAll(OPENING)) {
    const name = named ?? tag;
    if (!signatures.has(name)) continue;
    const rest = output.slice(index + whole.length);
    const end = isEmpty ? 0 : rest.search(new RegExp(String.raw`</${tag}\s*>`));
    return { name, body: end < 0 ? rest : rest.slice(0, end), isClosed: end >= 0 };
  }
  return null;
}

/**
 * @param {string} body
 * @param {string[]} wanted
 * @returns {Arguments}
 */
function readArguments(body, wanted) {
  const given = new Map([...body.matchAll(ELEMENT)].reverse().map(([, key, value]) => [key, value]));
  if (wanted.length === 1 && body.trim() && !body.match(OPENING)) given.set(wanted[0], body);
  const known = [...given].filter(([key]) => wanted.includes(key));
  return Object.fromEntries(known.map(([key, value]) => [key, unescaped(value.trim())]));
}

/**
 * @param {string} output
 * @param {Signatures} signatures
 * @returns {{call: Call} | {problem: string, name?: string, isProse?: boolean}} `name` is the tool that was meant.
 */
export function readCall(output, signatures) {
  const found = findCall(output, signatures);
  if (!found) {
    const [stray] = output.matchAll(OPENING);
    if (stray) return { problem: `There is no tool called ${stray[2] ?? stray[1]}.` };
    return { problem: "That was not a tool call.", isProse: output.trim() !== "" };
  }
  const { name, body, isClosed } = found;
  // A call that was cut short may have lost the end of a value.
  if (!isClosed) return { name, problem: `The call to ${name} was not closed.` };
  const wanted = signatures.get(name) ?? [];
  const args = readArguments(body, wanted);
  const missing = wanted.filter((key) => !Object.hasOwn(args, key)).map((key) => `<${key}>`);
  if (missing.length > 0) return { name, problem: `The call to ${name} lacks ${missing.join(" and ")}.` };
  return { call: { name, args } };
}
