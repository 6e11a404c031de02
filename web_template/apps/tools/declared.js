/** Users' own tools. They are data: a table, a text or one HTTP request, with arguments filled into templates. */

import { shorten } from "../shared/shorten.js";
import { argumentsOf } from "./definitions.js";
import { jsonClient } from "./request.js";
import { defineTool, ToolError } from "./tool.js";

/** @import { Definition } from "./definitions.js" */
/** @import { NetworkOptions } from "./request.js" */
/** @import { Arguments, Slot, Tool } from "./tool.js" */

/**
 * @typedef {object} Declaration
 * @property {string} id
 * @property {string} whenToUse
 * @property {Slot[]} [slots]
 * @property {boolean} [sideEffect]
 * @property {string} [reply] A template over the arguments, and `row` or `response`. Only a definition may lack it.
 * @property {Record<string, string | number | boolean | null>[]} [table] Columns named as slots are matched.
 * @property {{url: string, method?: "GET" | "POST"}} [request] A POST sends the arguments as JSON.
 * @property {Definition} [definition] Of a tool that was given in OpenAI's or MCP's form.
 */

export const PLACEHOLDER = /\{\{\s*([^{}\s]+)\s*\}\}/g;
const MAX_REPLY_CHARACTERS = 1000;
const MAX_ROWS_IN_REPLY = 3;
// Case and accents make no difference. Punctuation does, since 1.5 is not 15.
const COLLATOR = new Intl.Collator("en", { sensitivity: "base" });

/**
 * One pass, so that a value which looks like a placeholder stays as it is.
 * @param {string} template
 * @param {Record<string, unknown>} values
 * @param {(text: string) => string} [encode]
 */
function fillIn(template, values, encode = String) {
  return template.replace(PLACEHOLDER, (_, /** @type {string} */ path) => {
    /** @type {any} */
    let value = values;
    for (const key of path.split(".")) value = Object.hasOwn(Object(value), key) ? value[key] : undefined;
    if (value === undefined || value === null) throw new ToolError(`Nothing was found: there is no “${path}”.`);
    return encode(typeof value === "object" ? JSON.stringify(value) : String(value));
  });
}

/** @param {string} text */
function encodeArgument(text) {
  // No encoding keeps a URL's parser from reading these as steps up the path.
  if (/^\.\.?$/.test(text.trim())) throw new ToolError(`“${text}” cannot be part of an address.`);
  return encodeURIComponent(text.toWellFormed());
}

/**
 * @param {Required<Declaration>["table"]} table
 * @param {Arguments} args
 */
function matchingRows(table, args) {
  const wanted = Object.entries(args).filter(([name]) => table.some((row) => Object.hasOwn(row, name)));
  const rows = table.filter((row) =>
    wanted.every(([name, value]) => COLLATOR.compare(String(row[name] ?? "").trim(), value.trim()) === 0),
  );
  if (rows.length === 0)
    throw new ToolError(`No row has ${wanted.map(([n, value]) => `${n} “${value}”`).join(" and ")}.`);
  return rows;
}

/**
 * @param {Declaration} declaration One in which `declarationProblems` finds nothing.
 * @param {NetworkOptions} [options]
 * @returns {Tool}
 */
export function declaredTool(declaration, options = {}) {
  const { id, whenToUse, slots = [], sideEffect = false, reply, table, request, definition } = declaration;
  const url = request && new URL(request.url);
  const posts = request?.method === "POST";
  const service = url && { name: url.host, origins: [url.origin] };

  /**
   * @param {Arguments} args
   * @param {AbortSignal} [signal]
   */
  async function answer(args, signal) {
    const body = JSON.stringify(definition ? argumentsOf(definition, args) : args);
    if (reply === undefined) return `Nothing was run. The arguments are ${body}`;
    if (table) {
      const rows = matchingRows(table, args);
      const texts = rows.slice(0, MAX_ROWS_IN_REPLY).map((row) => fillIn(reply, { ...args, row }));
      return [...texts, ...(rows.length > texts.length ? [`and ${rows.length - texts.length} more`] : [])].join("; ");
    }
    if (!request || !service) return fillIn(reply, args);
    const post = { method: "POST", headers: { "content-type": "application/json" }, body };
    const send = jsonClient(service.name, options, { unread: !/\{\{\s*response\b/.test(reply) });
    const response = await send(fillIn(request.url, args, encodeArgument), signal, posts ? post : {});
    return fillIn(reply, { ...args, response });
  }

  return defineTool({ id, whenToUse, slots, sideEffect: sideEffect || posts, service }, async (args, signal) => ({
    text: shorten(await answer(args, signal), MAX_REPLY_CHARACTERS),
  }));
}
