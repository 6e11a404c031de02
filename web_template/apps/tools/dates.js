/** Calendar arithmetic, and the time now. A date is held as a UTC instant that reads as the wall clock does. */

import { readNumber } from "./text.js";
import { defineTool, ToolError } from "./tool.js";

const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const COUNTS = "one two three four five six seven eight nine ten eleven twelve".split(" ");
const NAMED_DAYS = ["yesterday", "today", "tomorrow"];
const DAY_MS = 86_400_000;
/** @type {Readonly<Record<string, number>>} */
const UNIT_MS = Object.freeze({ minute: 60_000, hour: 3_600_000, day: DAY_MS, week: 7 * DAY_MS });
const NO_OFFSET = "no change";

const MONTH = `(?:${MONTHS.flatMap((name) => [name, name.slice(0, 3)]).join("|")}|Sept)\\b`;
const DAY = String.raw`\d{1,2}(?:st|nd|rd|th)?\b`;
const TIME_UNIT = String.raw`(?:minute|hour|day|week|month|year)s?\b`;
const SPAN = String.raw`(?:\d{1,3}(?:,\d{3})+|\d+|an?|${COUNTS.join("|")}) ${TIME_UNIT}`;
const FRACTION = String.raw`(?:\.|\d/)\d+|\d,\d\d?|(?:half|quarters?)(?: of)? an?`;
const COMPOUND_COUNT = "(?:(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand)(?:[- ]| and )[a-z]+";

/** The sources of patterns for what the tool can read. */
export const DATE = String.raw`\d{4}-\d\d-\d\d|(?:${DAY} (?:of )?${MONTH}|${MONTH} ${DAY})(?:,? \d{4}\b)?|(?:${NAMED_DAYS.join("|")}|now)\b`;
export const DURATION = `${SPAN}(?:(?:,| and)? ${SPAN})*(?: (?:ago|before|earlier)\\b)?`;
/** A duration of which `DURATION` would match only a part, such as "1.5 hours" or "twenty-one days". */
export const UNREADABLE_DURATION = `(?:${FRACTION}|${COMPOUND_COUNT}) ${TIME_UNIT}|${TIME_UNIT} and a (?:half|quarter)`;

/**
 * @param {number} year
 * @param {number} month From 0.
 * @param {number} day
 */
function calendarDay(year, month, day) {
  // `Date.UTC` would take the year 50 for 1950.
  return new Date(new Date(0).setUTCFullYear(year, month, day));
}

/**
 * @param {string} text
 * @param {Date} now
 */
function readDate(text, now) {
  const given = text.trim().toLowerCase();
  if (/^\d{1,2}[./-]\d{1,2}[./-]\d{2,4}$/.test(given)) {
    throw new ToolError(`In “${text}”, the day could come first or second. Write it as YYYY-MM-DD.`);
  }
  if (!new RegExp(`^(?:${DATE})$`, "i").test(given)) {
    throw new ToolError(`“${text}” is not a date such as 2027-03-14, 14 March 2027 or today.`);
  }
  const today = calendarDay(now.getFullYear(), now.getMonth(), now.getDate()).getTime();
  if (given === "now") return new Date(today + now.getHours() * UNIT_MS.hour + now.getMinutes() * UNIT_MS.minute);
  if (NAMED_DAYS.includes(given)) return new Date(today + (NAMED_DAYS.indexOf(given) - 1) * DAY_MS);

  const numbers = (given.match(/\d+/g) ?? []).map(Number);
  const named = MONTHS.findIndex((name) => given.includes(name.slice(0, 3).toLowerCase()));
  const [year, month, day] =
    named < 0 ? [numbers[0], numbers[1] - 1, numbers[2]] : [numbers[1] ?? now.getFullYear(), named, numbers[0]];
  const date = calendarDay(year, month, day);
  if (date.getUTCMonth() !== month || date.getUTCDate() !== day)
    throw new ToolError(`There is no such day as ${text}.`);
  return date;
}

/**
 * A month after 31 January is the last day of February.
 * @param {Date} date
 * @param {number} months
 */
function addMonths(date, months) {
  const moved = new Date(date);
  moved.setUTCMonth(date.getUTCMonth() + months + 1, 0);
  moved.setUTCDate(Math.min(date.getUTCDate(), moved.getUTCDate()));
  return moved;
}

/**
 * @param {Date} date
 * @param {boolean} withTime
 */
function spell(date, withTime) {
  const year = date.getUTCFullYear();
  if (!(year >= 1 && year <= 9999)) throw new ToolError("The date falls outside the years 1 to 9999.");
  const day = `${WEEKDAYS[date.getUTCDay()]} ${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]} ${year}`;
  return withTime ? `${day}, ${date.toISOString().slice(11, 16)}` : day;
}

/**
 * @param {string} date
 * @param {string} offset A duration, a second date to count the days to, or "no change".
 * @param {Date} now
 */
export function reckon(date, offset, now) {
  const start = readDate(date, now);
  const isNow = date.trim().toLowerCase() === "now";
  if (offset === NO_OFFSET) return `${date} is ${spell(start, isNow)}`;

  const [, sign, duration] =
    new RegExp(String.raw`^(?:in |([-−])|\+)?\s*(${DURATION})(?: after| later)?$`, "i").exec(offset.trim()) ?? [];
  if (!duration) {
    if (!new RegExp(`^(?:${DATE})$`, "i").test(offset.trim())) {
      throw new ToolError(`“${offset}” is neither a duration, such as “3 weeks” or “10 days ago”, nor a date.`);
    }
    const end = readDate(offset, now);
    const days = Math.floor(end.getTime() / DAY_MS) - Math.floor(start.getTime() / DAY_MS);
    return `From ${spell(start, false)} to ${spell(end, false)}: ${days} day${Math.abs(days) === 1 ? "" : "s"}`;
  }

  const direction = sign || /ago|before|earlier/i.test(duration) ? -1 : 1;
  const spans = duration.toLowerCase().match(new RegExp(SPAN, "g")) ?? [];
  let [months, ms] = [0, 0];
  for (const span of spans) {
    const [count, unit] = span.replace(/s$/, "").split(" ");
    const amount = direction * (/^\d/.test(count) ? readNumber(count) : Math.max(1, COUNTS.indexOf(count) + 1));
    if (unit in UNIT_MS) ms += amount * UNIT_MS[unit];
    else months += amount * (unit === "year" ? 12 : 1);
  }
  const end = new Date(addMonths(start, months).getTime() + ms);
  const relation = `${spans.join(" and ")} ${direction < 0 ? "before" : "after"}`;
  return `${relation} ${date} is ${spell(end, isNow || ms % DAY_MS !== 0)}`;
}

/** @param {{now?: () => Date}} [options] */
export function dateMath({ now = () => new Date() } = {}) {
  return defineTool(
    {
      id: "date_math",
      whenToUse: "add or subtract days, count days between dates, tell the date or time",
      slots: [
        { name: "date", instruction: "the date to start from", kinds: ["date"], extra: ["today", "now"] },
        {
          name: "offset",
          instruction: "the time to add, or the date to count to",
          kinds: ["duration", "date"],
          extra: [NO_OFFSET],
        },
      ],
    },
    ({ date, offset }) => ({ text: reckon(date, offset, now()) }),
  );
}
