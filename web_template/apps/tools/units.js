/** Conversion between units of length, mass, volume, temperature, speed and area. */

import { Amount, inDigits, NUMERAL, readNumeral, settled, spellRounded } from "./numbers.js";
import { defineTool, ToolError } from "./tool.js";

/** @typedef {[name: string, spellings: string, size: number | Amount, zero?: number]} Row */

const SIGNIFICANT_DIGITS = 6;
const METRE = "met(?:er|re)s?";
const LITRE = "lit(?:er|re)s?";
// "in" is a unit only where it cannot be the preposition.
const INCH = String.raw`inch(?:es)?|(?<=^|\d ?|\b(?:to|in|into) )in(?=\s*(?:$|[.,;?!]|(?:to|in|into|as|is)\b))`;

/** @type {(top: number, bottom: number) => Amount} */
const ratio = (top, bottom) => Amount.div(top, bottom);

/** @type {Record<string, Row[]>} A value is `(amount + zero) * size` in the dimension's base unit. */
const DIMENSIONS = {
  speed: [
    ["km/h", `km/h|kph|(?:km|kilo${METRE}) (?:per|an) hour`, ratio(1, 3.6)],
    ["mph", "mph|miles? (?:per|an) hour", 0.44704],
    ["m/s", `m/s|${METRE} (?:per|a) second`, 1],
    ["knots", "knots?", ratio(1852, 3600)],
  ],
  area: [
    ["square kilometres", `km²|km2|sq km|square (?:km|kilo${METRE})`, 1e6],
    ["square miles", "mi²|sq mi|square miles?", 2589988.110336],
    ["square metres", `m²|m2|sq m|square ${METRE}`, 1],
    ["square feet", "ft²|sq ft|square f(?:oo|ee)t", 0.09290304],
    ["square yards", "yd²|sq yd|square yards?", 0.83612736],
    ["square inches", "in²|sq in|square inch(?:es)?", 0.00064516],
    ["square centimetres", `cm²|cm2|sq cm|square (?:cm|centi${METRE})`, 1e-4],
    ["hectares", "ha|hectares?", 1e4],
    ["acres", "acres?", 4046.8564224],
  ],
  length: [
    ["kilometres", `km|kilo${METRE}`, 1000],
    ["metres", `m|${METRE}`, 1],
    ["centimetres", `cm|centi${METRE}`, 0.01],
    ["millimetres", `mm|milli${METRE}`, 0.001],
    ["yards", "yd|yards?", 0.9144],
    ["nautical miles", "nmi|nautical miles?", 1852],
    ["miles", "mi|miles?", 1609.344],
    ["feet", "ft|foot|feet", 0.3048],
    ["inches", INCH, 0.0254],
  ],
  mass: [
    ["kilograms", "kg|kilos?|kilograms?", 1],
    ["grams", "g|grams?", 0.001],
    ["milligrams", "mg|milligrams?", 1e-6],
    ["tonnes", "tonnes?|metric tons?", 1000],
    ["stone", "stones?", 6.35029318],
    ["pounds", "lbs?|pounds?", 0.45359237],
    ["troy ounces", "troy (?:oz|ounces?)", 0.0311034768],
    ["ounces", "oz|ounces?", 0.028349523125],
  ],
  volume: [
    ["litres", `l|${LITRE}`, 1],
    ["millilitres", `ml|milli${LITRE}`, 0.001],
    ["cubic metres", `m³|m3|cubic ${METRE}`, 1000],
    ["cubic feet", "ft³|cu ft|cubic f(?:oo|ee)t", 28.316846592],
    ["US gallons", "(?:us )?(?:gal|gallons?)", 3.785411784],
    ["imperial gallons", "(?:imperial|uk) (?:gal|gallons?)", 4.54609],
    ["US pints", "(?:us )?pints?", 0.473176473],
    ["imperial pints", "(?:imperial|uk) pints?", 0.56826125],
    ["US cups", "(?:us )?cups?", 0.2365882365],
    ["US fluid ounces", "(?:us )?(?:fl oz|fluid ounces?)", 0.0295735295625],
  ],
  temperature: [
    ["Celsius", "(?:° ?|degrees? )?(?:c|celsius)", 1, 273.15],
    ["Fahrenheit", "(?:° ?|degrees? )?(?:f|fahrenheit)", ratio(5, 9), 459.67],
    ["kelvin", "kelvins?", 1],
  ],
};

const UNITS = Object.entries(DIMENSIONS).flatMap(([dimension, rows]) =>
  rows.map(([name, spellings, size, zero = 0]) => ({ name, spellings, size, zero, dimension })),
);

/** The source of a pattern for any unit. Speeds and areas come first, since they begin as lengths do. */
export const UNIT = `(?:${UNITS.map(({ spellings }) => spellings).join("|")})(?![\\p{L}/²³])`;
const AND_THE_REST = String.raw` and (?=\d+ (?:inch|ounce|oz))`;
const VULGAR = "[¼-¾⅐-⅞]";
const MAGNITUDE = String.raw`(?:\d+ )?\d+/\d+|(?:\d+ ?)?${VULGAR}|${NUMERAL}`;
/** The source of a pattern for a measurement, which may have parts, as "5 ft 11 in" has. */
export const QUANTITY = `(?:-|minus )?(?:${MAGNITUDE})[ -]?${UNIT}(?:(?: ?|${AND_THE_REST})(?:${MAGNITUDE}) ?${UNIT})*`;

/** @param {string} text */
export const findUnit = (text) =>
  UNITS.find(({ spellings }) => new RegExp(`^(?:${spellings})$`, "i").test(text.trim()));

/** @param {string} text */
function unitOf(text) {
  if (/^M[mg]$/.test(text.trim())) throw new ToolError(`“${text}” could be mega or milli. Write the unit out.`);
  const unit = findUnit(text);
  if (!unit) throw new ToolError(`“${text}” is not a unit that can be converted.`);
  return unit;
}

/** @param {string} text A match of `MAGNITUDE`. */
function readMagnitude(text) {
  const plain = text.replace(new RegExp(VULGAR), (sign) => ` ${sign.normalize("NFKD").replace("⁄", "/")}`);
  const [, whole = "0", top, bottom] = /^(\d+)??\s*\b(\d+)\/(\d+)$/.exec(plain) ?? [];
  return top ? Amount.div(top, bottom).plus(whole) : readNumeral(text);
}

/** @param {string} quantity */
function readQuantity(quantity) {
  const [, sign, rest] = /^(-|minus\b)?\s*(.*)$/is.exec(inDigits(quantity).trim().replace(" and ", " ")) ?? [];
  const part = new RegExp(String.raw`(${MAGNITUDE})[\s-]*(${UNIT}(?=\s*(?:$|\d))|[^\d\s].*)\s*`, "giuy");
  const found = [...rest.matchAll(part)];
  if (found.length === 0 || found.map(([text]) => text).join("") !== rest) {
    throw new ToolError(`“${quantity}” is not a number and a unit, such as “26.2 miles”.`);
  }
  const parts = found.map(([, magnitude, unit]) => ({ amount: readMagnitude(magnitude), ...unitOf(unit) }));
  const [first] = parts;
  const fits = (/** @type {typeof first} */ { dimension, size }, /** @type {number} */ at) =>
    at === 0 ||
    (dimension === first.dimension && dimension !== "temperature" && new Amount(size).lt(parts[at - 1].size));
  if (!parts.every(fits)) throw new ToolError(`“${quantity}” is more than one measurement. Convert each by itself.`);
  const sizes = parts.map(({ amount, zero, size }) => (sign ? amount.negated() : amount).plus(zero).times(size));
  return { from: first, base: Amount.sum(...sizes) };
}

/**
 * @param {string} quantity Such as "26.2 miles".
 * @param {string} target A unit, in any of its spellings.
 */
export function convert(quantity, target) {
  const [{ from, base }, to] = [readQuantity(quantity), unitOf(target)];
  if (from.dimension !== to.dimension) {
    throw new ToolError(`Cannot convert ${from.dimension} (${from.name}) to ${to.dimension} (${to.name}).`);
  }
  if (from.dimension === "temperature" && base.lt(0)) throw new ToolError(`${quantity} is below absolute zero.`);
  if (!base.isFinite()) throw new ToolError(`${quantity} is too large.`);
  return settled(base.div(to.size)).minus(to.zero);
}

export function unitConvert() {
  return defineTool(
    {
      id: "unit_convert",
      whenToUse: "convert a measurement to another unit",
      slots: [
        { name: "quantity", instruction: "the measurement to convert", kinds: ["quantity"] },
        { name: "unit", instruction: "the unit to convert into", kinds: ["unit"] },
      ],
    },
    ({ quantity, unit }) => ({
      text: `${quantity} = ${spellRounded(convert(quantity, unit), SIGNIFICANT_DIGITS)} ${unitOf(unit).name}`,
    }),
  );
}
