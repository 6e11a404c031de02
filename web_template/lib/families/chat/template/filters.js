/** Jinja's filters and tests. */

import { float } from "../../../python-json.js";
import { unicodePattern } from "../../../unicode-pattern.js";
import { capitalized, item, OF_TEXT } from "./members.js";
import {
  areEqual,
  compare,
  fail,
  isFloat,
  isNumeric,
  isTrue,
  items,
  RELATIONS,
  signed,
  str,
  toJson,
  tuple,
} from "./values.js";

/** @import { Callable, Value } from "./values.js" */

// biome-ignore lint/suspicious/noControlCharactersInRegex: Python ends a line at each of these.
const LINE_BREAK = /\r\n|[\n-\r\x1c-\x1e\x85\u2028\u2029]/;
const CASED = unicodePattern(/\p{Cased}/u);

/** @param {Value} value */
const hasItems = (value) =>
  value === undefined || typeof value === "string" || Array.isArray(value) || value instanceof Map;

/** @type {Record<string, (value: Value, other?: Value) => boolean>} */
const TESTS = {
  ...RELATIONS,
  eq: RELATIONS["=="],
  equalto: RELATIONS["=="],
  ne: RELATIONS["!="],
  defined: (value) => value !== undefined,
  undefined: (value) => value === undefined,
  none: (value) => value === null,
  true: (value) => value === true,
  false: (value) => value === false,
  boolean: (value) => typeof value === "boolean",
  string: (value) => typeof value === "string",
  number: isNumeric,
  float: isFloat,
  integer: (value) => isNumeric(value) && !isFloat(value) && typeof value !== "boolean",
  mapping: (value) => value instanceof Map,
  iterable: hasItems,
  sequence: hasItems,
  callable: (value) => typeof value === "function" || value === undefined,
  odd: (value) => Math.abs(value % 2) === 1,
  even: (value) => value % 2 === 0,
  lower: (value) => str(value) === str(value).toLowerCase() && CASED.test(str(value)),
  upper: (value) => str(value) === str(value).toUpperCase() && CASED.test(str(value)),
};

/** @type {(name: string, value: Value, other?: Value) => boolean} */
export const passes = (name, value, other) =>
  Object.hasOwn(TESTS, name) ? TESTS[name](value, other) : fail(`a page has no test \`${name}\``);

/** @type {(value: Value, path: Value) => Value} */
const follow = (value, path) =>
  (path === null || path === undefined ? [] : str(path).split(".")).reduce(
    (owner, key) => item(owner, /^\d+$/.test(key) ? Number(key) : key),
    value,
  );

/** @type {(value: Value, caseSensitive: Value) => Value} */
const folded = (value, caseSensitive) =>
  typeof value === "string" && !isTrue(caseSensitive) ? value.toLowerCase() : value;

/** @type {(list: Value[], reverse: Value, caseSensitive: Value, path: Value) => Value[]} */
function sorted(list, reverse, caseSensitive, path) {
  /** @param {Value} value */
  const keyOf = (value) => folded(follow(value, path), caseSensitive);
  return list.sort((a, b) => (isTrue(reverse) ? -1 : 1) * compare(keyOf(a), keyOf(b)));
}

/** @type {(keeps: boolean, byAttribute: boolean) => Callable} */
const sifting =
  (keeps, byAttribute) =>
  ([list, ...rest]) => {
    const [path, test, other] = byAttribute ? rest : [null, ...rest];
    /** @param {Value} value */
    const holds = (value) => (test === undefined ? isTrue(value) : passes(test, value, other));
    return isTrue(list) ? items(list).filter((value) => holds(follow(value, path)) === keeps) : [];
  };

/** @type {(method: string) => Callable} */
const onText =
  (method) =>
  ([value, ...rest], named) =>
    OF_TEXT[method](str(value))(rest, named);

/** @param {Value} value */
function numberIn(value) {
  if (value === undefined) fail("it takes a number from something that is not there");
  return isNumeric(value) || (typeof value === "string" && value.trim()) ? Number(value) : Number.NaN;
}

/** @param {Value} value */
const pairsOf = (value) => (value instanceof Map ? Array.from(value, tuple) : fail("only an object has `items`"));

const length = signed("value", (value) => items(value).length);

const orDefault = signed("value default_value boolean", (value, otherwise = "", ifFalse = false) =>
  value === undefined || (isTrue(ifFalse) && !isTrue(value)) ? otherwise : value,
);

/** @type {Record<string, Callable>} */
const FILTERS = {
  safe: signed("value", str),
  string: signed("value", str),
  trim: onText("strip"),
  upper: onText("upper"),
  lower: onText("lower"),
  capitalize: onText("capitalize"),
  replace: ([value, old, replacement, ...rest], named) =>
    OF_TEXT.replace(str(value))([str(old), str(replacement), ...rest], named),
  title: signed("value", (value) => str(value).replace(unicodePattern(/[^-\s({[<]+/gu), capitalized)),
  indent: signed("value width first blank", (text, width = 4, first = false, blank = false) => {
    const margin = typeof width === "string" ? width : " ".repeat(width);
    /** @type {(line: string, index: number) => boolean} */
    const moves = (line, index) => (index === 0 ? isTrue(first) : line !== "" || isTrue(blank));
    const lines = str(text).split(LINE_BREAK);
    return lines.map((line, index) => (moves(line, index) ? margin + line : line)).join("\n");
  }),
  tojson: signed("value ensure_ascii indent separators sort_keys", (value, ascii, indent, separators, sorted) =>
    toJson(value, { ascii, indent, separators, sorted }),
  ),
  default: orDefault,
  d: orDefault,
  int: signed("value default", (value, otherwise = 0) =>
    Number.isFinite(numberIn(value)) ? Math.trunc(numberIn(value)) + 0 : otherwise,
  ),
  float: signed("value default", (value, otherwise = float(0)) =>
    Number.isNaN(numberIn(value)) ? otherwise : float(numberIn(value)),
  ),
  abs: signed("value", (value) => (isFloat(value) ? float(Math.abs(value)) : Math.abs(Number(value)))),
  length,
  count: length,
  list: signed("value", items),
  first: signed("value", (value) => items(value)[0]),
  last: signed("value", (value) => items(value).at(-1)),
  reverse: signed("value", (value) =>
    typeof value === "string" ? items(value).reverse().join("") : items(value).reverse(),
  ),
  join: signed("value d attribute", (value, separator, path) =>
    items(value)
      .map((each) => str(follow(each, path)))
      .join(str(separator)),
  ),
  items: signed("value", (value = new Map()) => pairsOf(value)),
  sort: signed("value reverse case_sensitive attribute", (value, reverse, caseSensitive, path) =>
    sorted(items(value), reverse, caseSensitive, path),
  ),
  dictsort: signed("value case_sensitive by reverse", (value, caseSensitive, by, reverse) =>
    sorted(pairsOf(value), reverse, caseSensitive, Number(by === "value")),
  ),
  unique: signed("value case_sensitive attribute", (value, caseSensitive, path) => {
    const keys = items(value).map((each) => folded(follow(each, path), caseSensitive));
    return items(value).filter((_, index) => keys.findIndex((key) => areEqual(key, keys[index])) === index);
  }),
  select: sifting(true, false),
  reject: sifting(false, false),
  selectattr: sifting(true, true),
  rejectattr: sifting(false, true),
  map([list, filter, ...rest], named) {
    return (isTrue(list) ? items(list) : []).map((value) => {
      if (filter !== undefined) return filterNamed(filter)([value, ...rest], named);
      const found = follow(value, named.get("attribute"));
      return found === undefined ? (named.get("default") ?? undefined) : found;
    });
  },
};

/** @type {(name: string) => Callable} */
export const filterNamed = (name) =>
  Object.hasOwn(FILTERS, name) ? FILTERS[name] : fail(`a page has no filter \`${name}\``);
