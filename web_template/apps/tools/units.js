/** Conversion between units of length, mass, volume, temperature, speed and area. */

import { NUMBER, readNumber, spellNumber } from "./text.js";
import { defineTool, ToolError } from "./tool.js";

/** @typedef {[name: string, spellings: string, size: number, zero?: number]} Row */

const SIGNIFICANT_DIGITS = 6;
const METRE = "met(?:er|re)s?";
const LITRE = "lit(?:er|re)s?";

/** @type {Record<string, Row[]>} A value is `(amount + zero) * size` in the dimension's base unit. */
const DIMENSIONS = {
  speed: [
    ["km/h", `km/h|kph|kilo${METRE} (?:per|an) hour`, 1 / 3.6],
    ["mph", "mph|miles? (?:per|an) hour", 0.44704],
    ["m/s", `m/s|${METRE} (?:per|a) second`, 1],
    ["knots", "knots?", 1852 / 3600],
  ],
  area: [
    ["square kilometres", `km²|km2|sq km|square (?:km|kilo${METRE})`, 1e6],
    ["square miles", "mi²|sq mi|square miles?", 1609.344 ** 2],
    ["square metres", `m²|m2|sq m|square ${METRE}`, 1],
    ["square feet", "ft²|sq ft|square f(?:oo|ee)t", 0.3048 ** 2],
    ["hectares", "ha|hectares?", 1e4],
    ["acres", "acres?", 4046.8564224],
  ],
  length: [
    ["kilometres", `km|kilo${METRE}`, 1000],
    ["metres", `m|${METRE}`, 1],
    ["centimetres", `cm|centi${METRE}`, 0.01],
    ["millimetres", `mm|milli${METRE}`, 0.001],
    ["yards", "yd|yards?", 0.9144],
    ["miles", "mi|miles?", 1609.344],
    ["feet", "ft|foot|feet", 0.3048],
    ["inches", "inch(?:es)?", 0.0254],
  ],
  mass: [
    ["kilograms", "kg|kilos?|kilograms?", 1],
    ["grams", "g|grams?", 0.001],
    ["milligrams", "mg|milligrams?", 1e-6],
    ["tonnes", "tonnes?", 1000],
    ["stone", "stones?", 6.35029318],
    ["pounds", "lbs?|pounds?", 0.45359237],
    ["ounces", "oz|ounces?", 0.028349523125],
  ],
  volume: [
    ["litres", `l|${LITRE}`, 1],
    ["millilitres", `ml|milli${LITRE}`, 0.001],
    ["US gallons", "(?:us )?(?:gal|gallons?)", 3.785411784],
    ["imperial gallons", "(?:imperial|uk) (?:gal|gallons?)", 4.54609],
    ["US pints", "(?:us )?pints?", 0.473176473],
    ["imperial pints", "(?:imperial|uk) pints?", 0.56826125],
    ["US cups", "(?:us )?cups?", 0.2365882365],
    ["US fluid ounces", "(?:us )?(?:fl oz|fluid ounces?)", 0.0295735295625],
  ],
  temperature: [
    ["Celsius", "(?:° ?|degrees? )?(?:c|celsius)", 1, 273.15],
    ["Fahrenheit", "(?:° ?|degrees? )?(?:f|fahrenheit)", 5 / 9, 459.67],
    ["kelvin", "kelvins?", 1],
  ],
};

const UNITS = Object.entries(DIMENSIONS).flatMap(([dimension, rows]) =>
  rows.map(([name, spellings, size, zero = 0]) => ({ name, spellings, size, zero, dimension })),
);

/** The source of a pattern for any unit. Speeds and areas come first, since they begin as lengths do. */
export const UNIT = `(?:${UNITS.map(({ spellings }) => spellings).join("|")})(?![\\p{L}\\d/²³])`;

/** @param {string} text */
function unitOf(text) {
  const unit = UNITS.find(({ spellings }) => new RegExp(`^(?:${spellings})$`, "i").test(text.trim()));
  if (!unit) throw new ToolError(`“${text}” is not a unit that can be converted.`);
  return unit;
}

/**
 * @param {string} quantity Such as "26.2 miles".
 * @param {string} target A unit, in any of its spellings.
 */
export function convert(quantity, target) {
  const [, number, unit] = new RegExp(String.raw`^([-−]?${NUMBER})\s*([^\d.,\s].*)$`, "i").exec(quantity.trim()) ?? [];
  if (!unit) throw new ToolError(`“${quantity}” is not a number and a unit, such as “26.2 miles”.`);
  const [from, to] = [unitOf(unit), unitOf(target)];
  if (from.dimension !== to.dimension) {
    throw new ToolError(`Cannot convert ${from.dimension} (${from.name}) to ${to.dimension} (${to.name}).`);
  }
  const base = (readNumber(number) + from.zero) * from.size;
  if (from.dimension === "temperature" && base < 0) throw new ToolError(`${quantity} is below absolute zero.`);
  if (!Number.isFinite(base)) throw new ToolError(`${quantity} is too large.`);
  const value = base / to.size - to.zero;
  // Subtracting the zero point leaves a residue, by which 32 °F would not be quite 0 °C.
  return to.zero ? Number(value.toFixed(9)) : value;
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
      text: `${quantity} = ${spellNumber(convert(quantity, unit), SIGNIFICANT_DIGITS)} ${unitOf(unit).name}`,
    }),
  );
}
