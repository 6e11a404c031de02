/** One property of one named thing, from Wikidata. */

import { actionApi } from "./mediawiki.js";
import { address } from "./request.js";
import { words } from "./text.js";
import { defineTool, ToolError } from "./tool.js";

/** @typedef {{snaktype: string, datavalue?: {type: string, value: any}}} Snak */
/** @typedef {{rank: string, mainsnak: Snak, qualifiers?: Record<string, Snak[]>}} Statement */
/** @typedef {{id: string, label?: string, description?: string, match?: {text: string}}} Hit */

/** @type {Readonly<Record<string, string[]>>} Of several ids, the first that the item has is used. */
const PROPERTIES = Object.freeze({
  capital: ["P36"],
  population: ["P1082"],
  area: ["P2046"],
  currency: ["P38"],
  "official language": ["P37"],
  country: ["P17"],
  height: ["P2048", "P2044"],
  "date of birth": ["P569"],
  "place of birth": ["P19"],
  "date founded": ["P571"],
  author: ["P50"],
});
const POINT_IN_TIME = "P585";
const END_TIME = "P582";
const MAX_NAMESAKES = 3;
const MAX_VALUES = 4;
const PRECISION = Object.freeze({ century: 7, decade: 8, year: 9, month: 10, day: 11 });
const JULIAN_CALENDAR = /\/Q1985786$/;
const ORDINAL_SUFFIXES = Object.freeze({ one: "st", two: "nd", few: "rd" });

/** @param {Statement} statement */
function measuredAt({ mainsnak, qualifiers }) {
  if (mainsnak.datavalue?.type !== "quantity") return "";
  return String(qualifiers?.[POINT_IN_TIME]?.[0]?.datavalue?.value.time ?? "");
}

/** @param {Statement} statement An end time of "no value" says that it has not ended. */
const hasEnded = ({ qualifiers }) => qualifiers?.[END_TIME]?.some(({ snaktype }) => snaktype !== "novalue");

/**
 * The values that hold now: preferred ones if there are any, and of a series of measurements the latest.
 * @param {Statement[]} statements
 */
function currentValues(statements) {
  const known = statements.filter(({ rank }) => rank !== "deprecated");
  const preferred = known.filter(({ rank }) => rank === "preferred");
  const best = preferred.length > 0 ? preferred : known.filter((statement) => !hasEnded(statement));
  const latest = best.map(measuredAt).toSorted().at(-1);
  const current = best.filter((statement) => measuredAt(statement) === latest);
  return current.flatMap(({ mainsnak }) => mainsnak.datavalue ?? []);
}

/** @param {number} n */
const ordinal = (n) =>
  `${n}${Reflect.get(ORDINAL_SUFFIXES, new Intl.PluralRules("en", { type: "ordinal" }).select(n)) ?? "th"}`;

/**
 * Digits beyond the precision mean nothing, and may be zeros. The 20th century is stored as any of 1901 to 2000.
 * @param {{time: string, precision: number, calendarmodel?: string}} value
 */
function spellTime({ time, precision, calendarmodel = "" }) {
  const [, sign, year, month, day] = /^([+-])0*(\d+)(?:-(\d\d)-(\d\d))?/.exec(time) ?? [];
  if (!year) return time;
  const era = sign === "-" ? " BCE" : "";
  if (precision === PRECISION.century) return `${ordinal(Math.ceil(Number(year) / 100))} century${era}`;
  if (precision === PRECISION.decade) return `${year.slice(0, -1)}0s${era}`;
  if (precision <= PRECISION.year) return `${precision < PRECISION.year ? "about " : ""}${year}${era}`;
  const calendar = JULIAN_CALENDAR.test(calendarmodel) ? " (Julian calendar)" : "";
  return `${year.padStart(4, "0")}-${month}${precision >= PRECISION.day ? `-${day}` : ""}${era}${calendar}`;
}

/**
 * The item whose label a value needs: itself, or its unit.
 * @param {{type: string, value: any}} datavalue
 * @returns {string | undefined}
 */
function itemOf({ type, value }) {
  return type === "quantity" ? /Q\d+$/.exec(value.unit)?.[0] : value.id;
}

/**
 * The search also matches the beginnings of names, so "India" brings Indiana, whose facts are no answer.
 * @param {Hit[]} hits The best first.
 * @param {string} name
 */
function namesakes(hits, name) {
  const nameOf = (/** @type {Hit} */ { match, label }) => String(words(match?.text ?? label ?? ""));
  const exact = hits.filter((hit) => nameOf(hit) === String(words(name)));
  return exact.length > 0 ? exact : hits.slice(0, 1);
}

/** @param {import("./request.js").NetworkOptions & {base?: string}} [options] */
export function wikidataFact({ base = "https://www.wikidata.org", ...options } = {}) {
  const call = actionApi("Wikidata", base, options);

  /**
   * @param {{type: string, value: any}[]} all
   * @param {AbortSignal} [signal]
   */
  async function spell(all, signal) {
    const values = all.slice(0, MAX_VALUES);
    const ids = [...new Set(values.flatMap((value) => itemOf(value) ?? []))].join("|");
    // Many names are stored only under `mul`, the label for all languages.
    const reply = ids && (await call({ action: "wbgetentities", ids, props: "labels", languages: "en|mul" }, signal));
    const texts = values.map((datavalue) => {
      const { type, value } = datavalue;
      const id = itemOf(datavalue);
      const labels = id && reply.entities?.[id]?.labels;
      const label = labels?.en?.value ?? labels?.mul?.value ?? id ?? "";
      if (type === "quantity") return `${value.amount.replace(/^\+/, "")} ${label}`.trim();
      return type === "time" ? spellTime(value) : label || String(value.text ?? value);
    });
    const rest = all.length > values.length ? ` and ${all.length - values.length} more` : "";
    return [...new Set(texts)].join(", ") + rest;
  }

  return defineTool(
    {
      id: "wikidata_fact",
      whenToUse: "one exact fact, such as a capital, population, height, author or birth date",
      slots: [
        {
          name: "entity",
          instruction: "the entity that the fact is about",
          kinds: ["name", "place", "person", "organization"],
        },
        { name: "property", instruction: "the fact that is wanted", fixed: Object.keys(PROPERTIES) },
      ],
      service: { name: "Wikidata", origins: [new URL(base).origin] },
    },
    async ({ entity, property }, signal) => {
      const query = { action: "wbsearchentities", search: entity, language: "en", type: "item" };
      const { search = [] } = await call({ ...query, limit: String(MAX_NAMESAKES) }, signal);
      if (search.length === 0) throw new ToolError(`Wikidata has nothing named “${entity}”.`);
      // The best match may be a namesake with no such property, as a film is of its novel.
      for (const { id, label = entity, description } of namesakes(search, entity)) {
        for (const propertyId of PROPERTIES[property]) {
          const { claims } = await call({ action: "wbgetclaims", entity: id, property: propertyId }, signal);
          const values = currentValues(claims?.[propertyId] ?? []);
          if (values.length === 0) continue;
          const title = `Wikidata: ${label}${description ? ` (${description})` : ""}`;
          return {
            text: `${label}, ${property}: ${await spell(values, signal)}`,
            sources: [{ title, url: address(base, `wiki/${encodeURIComponent(id)}`) }],
          };
        }
      }
      throw new ToolError(`Wikidata has no ${property} for “${entity}”.`);
    },
  );
}
