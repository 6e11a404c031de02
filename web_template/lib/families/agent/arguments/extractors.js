/** Patterns that find candidate values in text. Python has the same, so they avoid `\w` and `\s`. */

import { unicodePattern } from "../../../unicode-pattern.js";

/** @typedef {{start: number, end: number}} Slice In UTF-16 units. */

const { raw } = String;
const SPACE = " \t\r\n";
// Scripts without spaces, from U+2000 up, are left out: a word may begin anywhere in them.
const LETTER = "0-9A-Za-z_\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u1fff";
const [OPENS, CLOSES] = [`(?<![${LETTER}])`, `(?![${LETTER}])`];
const DIGITS = "(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)";
const UNSIGNED = raw`(?:${DIGITS}(?:\.[0-9]+)?|${OPENS}(?<!\.)\.[0-9]+)`;
const OPERAND = raw`(?:-?\( *)*-?${UNSIGNED}(?: *\))*`;
const CAPITALISED = `[A-Z\u00c0-\u00d6\u00d8-\u00de][a-z\u00df-\u00f6\u00f8-\u00ff]+${CLOSES}`;
const LABEL = "[A-Za-z0-9-]+";
const HOST = raw`${LABEL}(?:\.${LABEL})+`;
const MAILBOX = "[A-Za-z0-9._%+-]";
const [DATE, CLOCK] = ["(?<![0-9])[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}", "(?:[01][0-9]|2[0-3]):[0-5][0-9]"];
const TIME = raw`${CLOCK}:[0-5][0-9](?:\.[0-9]+)?(?:Z|[+-]${CLOCK})`;
const OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])";
const IPV4 = raw`(?<![0-9A-Za-z.])(?:${OCTET}\.){3}${OCTET}(?!\.?[0-9A-Za-z])`;
const [HEX, ALNUM] = ["[0-9A-Fa-f]", "[A-Za-z0-9]"];
const GROUPS = `${HEX}{1,4}(?::${HEX}{1,4})`;
const IPV6 =
  `(?<![0-9A-Za-z:])(?:${GROUPS}{7}|(?!(?::*${HEX}+(?!${HEX})){8})(?:${GROUPS}*::(?:${GROUPS}*)?|::${GROUPS}*))` +
  raw`(?![0-9A-Za-z:]|\.[0-9])`;
const UUID_VERSIONS = [1, 3, 4, 5, 6, 7, 8].map((n) => [
  `uuid${n}`,
  `${HEX}{8}-${HEX}{4}-${n}${HEX}{3}-[89ABab]${HEX}{3}-${HEX}{12}`,
]);
const UUID = `${HEX}{8}(?:-${HEX}{4}){3}-${HEX}{12}`;
/** @type {Record<string, string>} */
const FURTHER = {
  ...Object.fromEntries(UUID_VERSIONS),
  ipv4: IPV4,
  ipv6: IPV6,
  ip: `${IPV4}|${IPV6}`,
  hostname: raw`(?<![A-Za-z0-9@.-])(?:${ALNUM}+(?:-+${ALNUM}+)*\.)+[A-Za-z]{2,}(?![A-Za-z0-9@-]|\.${ALNUM})`,
  duration:
    `${OPENS}P(?:[0-9]+W|(?=T?[0-9])(?:[0-9]+Y)?(?:[0-9]+M)?(?:[0-9]+D)?` +
    `(?:T(?=[0-9])(?:[0-9]+H)?(?:[0-9]+M)?(?:[0-9]+S)?)?)(?<=[WYMDHS])${CLOSES}`,
};

const PATTERNS = Object.fromEntries(
  Object.entries({
    arithmetic: raw`${OPENS}(?<![0-9][.,])${OPERAND}(?: *(?:\*\*|[-+*/^]) *${OPERAND})+`,
    number: `(?:${OPENS}-)?${UNSIGNED}`,
    quoted: `"[^"]+"|“[^”]+”|${OPENS}['‘][^\n]+?['’]${CLOSES}`,
    path: `[${LETTER}~./-]+`,
    url:
      raw`(?<![A-Za-z0-9@./-])(?!${MAILBOX}*@|[0-9]+\.[0-9]+(?!\.?[A-Za-z0-9]))` +
      raw`(?:https?://${LABEL}(?:\.${LABEL})*|${HOST})(?::[0-9]+)?(?:[/?#][${LETTER}./~%+=&?#:@-]*)?`,
    capitalised: `${OPENS}${CAPITALISED}(?: ${CAPITALISED})*`,
    email: `(?<!${MAILBOX})${MAILBOX}+@${HOST}`,
    date: `${DATE}(?![0-9])`,
    time: TIME,
    "date-time": `${DATE}T${TIME}`,
    uuid: UUID,
    compound: `${UUID}|${DATE}(?:T${TIME})?|${TIME}|${IPV4}|${IPV6}|[0-9]{1,2}(?::[0-9]{2})+`,
    word: `[^${SPACE},;()"“”'‘’]+`,
    ...FURTHER,
  }).map(([kind, source]) => [kind, unicodePattern(source, "g")]),
);
/** JSON Schema formats that nothing but their own pattern can satisfy. */
export const STRICT_FORMATS = ["email", "date", "time", "date-time", "uuid"];
/** The same, for a tool that is not `flat`. */
export const FURTHER_FORMATS = Object.keys(FURTHER);
const LOOKS_LIKE_PATH = /.\/|\.[A-Za-z0-9]{1,5}$/;
const [WORD_BEFORE, WORD_AFTER] = [new RegExp(`[${LETTER}]['’]?$`), new RegExp(`[${LETTER}]`)];
const FIRST_WORD = new RegExp(`[${SPACE}]*[^${SPACE}]*`);
const PREPOSITION = / (?:for|about|to|in|on|of|with|from) /i;
const PUNCTUATION = `${SPACE}!"#$%&'()*+,-./:;<=>?@[\\]^_\`{|}~`;
const CLOSING_WORDS = [" online", " please", " right now"];

/**
 * @param {string} text
 * @param {Slice} slice
 * @param {string} leading The characters to drop from its start.
 * @param {string} trailing
 * @returns {Slice}
 */
export function trimmed(text, { start, end }, leading = SPACE, trailing = SPACE) {
  while (start < end && leading.includes(text[start])) start++;
  while (start < end && trailing.includes(text[end - 1])) end--;
  return { start, end };
}

/**
 * Every match of one kind, in order.
 * @param {string} kind
 * @param {string} text
 * @returns {Slice[]}
 */
export function find(kind, text) {
  const pattern = PATTERNS[kind];
  pattern.lastIndex = kind === "capitalised" ? (FIRST_WORD.exec(text)?.[0].length ?? 0) : 0;
  const slices = Array.from(text.matchAll(pattern), ({ 0: found, index: start }) => {
    const end = start + found.length;
    if (kind === "quoted") return { start: start + 1, end: end - 1 };
    if (kind === "path" || kind === "url") return trimmed(text, { start, end }, "", ".?:");
    if (kind === "word") return trimmed(text, { start, end }, "", ".?:!");
    return kind === "arithmetic" ? withoutStrayBrackets(text, { start, end }) : { start, end };
  });
  return slices.filter(({ start, end }) => start < end && isGenuine(kind, text.slice(start, end)));
}

/** @type {(kind: string, found: string) => boolean} */
function isGenuine(kind, found) {
  if (kind === "date" || kind === "date-time") {
    const [year, month, day] = found.slice(0, 10).split("-").map(Number);
    // A day or a month that does not exist spills into another month.
    return new Date(Date.UTC(year, month - 1, day)).getUTCMonth() === month - 1;
  }
  return kind !== "path" || LOOKS_LIKE_PATH.test(found);
}

/** @param {string} character */
const deepens = (character) => Number(character === "(") - Number(character === ")");

/**
 * Brackets that belong to the sentence are dropped. What still does not balance is no expression.
 * @type {(text: string, slice: Slice) => Slice}
 */
function withoutStrayBrackets(text, { start, end }) {
  let surplus = [...text.slice(start, end)].reduce((total, character) => total + deepens(character), 0);
  while (surplus > 0 && "( ".includes(text[start])) surplus -= deepens(text[start++]);
  while (surplus < 0 && ") ".includes(text[end - 1])) surplus -= deepens(text[--end]);
  let depth = 0;
  for (let at = start; at < end && depth >= 0; at++) depth += deepens(text[at]);
  return { start, end: depth === 0 ? end : start };
}

/**
 * Lower case with every offset kept. The two languages' own flags for ignoring case disagree.
 * @param {string} text
 */
function folded(text) {
  return text.replace(unicodePattern(/\p{Changes_When_Lowercased}/gu), (character) => {
    const lower = character.toLowerCase();
    return lower.length === character.length ? lower : character;
  });
}

/**
 * Where a word stands whole, in any letter case. The m of "I'm" is no word.
 * @param {string} word
 * @param {string} text
 * @returns {Slice[]}
 */
export function findWord(word, text) {
  // Half of a surrogate pair would be found inside a character.
  if (word === "" || !word.isWellFormed()) return [];
  const [sought, lower] = [folded(word), folded(text)];
  const slices = [];
  for (let start = lower.indexOf(sought); start >= 0; start = lower.indexOf(sought, start + 1)) {
    const end = start + sought.length;
    const joined = WORD_BEFORE.test(lower.slice(Math.max(start - 2, 0), start)) || WORD_AFTER.test(lower.charAt(end));
    if (!joined) slices.push({ start, end });
  }
  return slices;
}

/**
 * The longest text that follows a preposition, without the punctuation and the courtesies around it.
 * @param {string} text
 * @returns {Slice[]}
 */
export function findTail(text) {
  const match = PREPOSITION.exec(text);
  if (!match) return [];
  let tail = trimmed(text, { start: match.index + match[0].length, end: text.length }, PUNCTUATION, `${SPACE}.?!`);
  for (const closing of CLOSING_WORDS) {
    if (text.slice(tail.start, tail.end).slice(-closing.length).toLowerCase() === closing) {
      tail = trimmed(text, { start: tail.start, end: tail.end - closing.length }, "", `${SPACE},`);
    }
  }
  return tail.start < tail.end ? [tail] : [];
}
