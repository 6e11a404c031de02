/** Calendar arithmetic, and the time now. A date is held as a UTC instant that reads as the wall clock does. */

import { inDigits, NUMERAL, readNumeral } from "./numbers.js";
import { defineTool, ToolError } from "./tool.js";

export const MONTHS = "January February March April May June July August September October November December".split(
  " ",
);
export const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const NAMED_DAYS = ["yesterday", "today", "tomorrow"];
const DAY_MS = 86_400_000;
/** @type {Readonly<Record<string, number>>} */
const UNIT_MS = Object.freeze({ minute: 60_000, hour: 3_600_000, day: DAY_MS, week: 7 * DAY_MS });
const NO_OFFSET = "no change";

const MONTH = String.raw`(?:(?:${MONTHS.join("|")})\b|(?:${MONTHS.map((name) => name.slice(0, 3)).join("|")}|Sept)\b(?:\.(?=,? ?\d))?)`;
const DAY = String.raw`\d{1,2}(?:st|nd|rd|th)?\b`;
const TIME_UNIT = String.raw`(?:minute|hour|day|week|month|year)s?\b`;
const YEAR = String.raw`(?:,? |-)\d{4}\b(?! ${TIME_UNIT})`;
const IN_FIGURES = String.raw`\d{4}[-/.]\d\d?[-/.]\d\d?\b|\d\d?[-/.]\d\d?[-/.]\d{4}\b`;
const SPAN = `(?:${NUMERAL}|an?) ${TIME_UNIT}`;

/** The sources of patterns for what the tool can read. */
export const DATE = String.raw`${IN_FIGURES}|(?:${DAY}(?: of |[ -])${MONTH}|${MONTH} ${DAY})(?:${YEAR})?|(?:${NAMED_DAYS.join("|")}|now)\b`;
export const DURATION = `${SPAN}(?:(?:,| and|, and)? ${SPAN})*`;
/** The words before and after a duration that count it backwards. */
export const BACK_BEFORE = "-|(?:minus|less|subtract|deduct|remove|back(?:wards?)?|take (?:away|off))\\b";
export const BACK_AFTER = "(?:ago|before|earlier|prior|back(?:wards?)?|off|ahead of|until|till)\\b";

/** @param {string} text */
const isDate = (text) => new RegExp(`^(?:(?:next|last) )?(?:${DATE})$`, "iu").test(text.trim());

/** @param {string} date */
export const lacksYear = (date) => /\d/.test(date) && !/\d{4}/.test(date);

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
 * @param {string} text A date in figures.
 * @param {number[]} figures
 * @returns {number[]} The year, the month from 1, and the day.
 */
function inOrder(text, [first, second, third]) {
  if (/^\d{4}/.test(text)) return [first, second, third];
  if (first > 12 || first === second) return [third, second, first];
  if (second > 12) return [third, first, second];
  throw new ToolError(`In “${text}”, the day could come first or second. Write it as YYYY-MM-DD.`);
}

/**
 * @param {string} text
 * @param {Date} now
 * @param {Date} [other] What "next 5 May" and "last 5 May" count from. By default, today.
 */
function readDate(text, now, other) {
  const given = text.trim().toLowerCase();
  if (!isDate(given)) throw new ToolError(`“${text}” is not a date such as 2027-03-14, 14 March 2027 or today.`);
  const today = calendarDay(now.getFullYear(), now.getMonth(), now.getDate()).getTime();
  if (given === "now") return new Date(today + now.getHours() * UNIT_MS.hour + now.getMinutes() * UNIT_MS.minute);
  if (NAMED_DAYS.includes(given)) return new Date(today + (NAMED_DAYS.indexOf(given) - 1) * DAY_MS);

  const numbers = (given.match(/\d+/g) ?? []).map(Number);
  const named = 1 + MONTHS.findIndex((name) => given.includes(name.slice(0, 3).toLowerCase()));
  const from = other ?? new Date(today);
  const lead = calendarDay(from.getUTCFullYear(), named - 1, numbers[0]).getTime() - from.getTime();
  const shift = Number(given.startsWith("next") && lead <= -DAY_MS) - Number(given.startsWith("last") && lead > 0);
  const [year, month, day] = named
    ? [numbers[1] ?? from.getUTCFullYear() + shift, named, numbers[0]]
    : inOrder(given, numbers);
  const date = calendarDay(year, month - 1, day);
  if (date.getUTCMonth() !== month - 1 || date.getUTCDate() !== day) {
    throw new ToolError(`There is no such day as ${text}.`);
  }
  return date;
}

/**
 * Of two dates, the one that says less is read from the other.
 * @param {string} first
 * @param {string} second
 * @param {Date} now
 */
function pairOf(first, second, now) {
  const looseness = (/** @type {string} */ text) => Number(lacksYear(text)) + Number(/^(?:next|last)/i.test(text));
  const [fixed, loose] = [first, second].sort((a, b) => looseness(a) - looseness(b));
  const anchor = readDate(fixed, now);
  return [anchor, readDate(loose, now, anchor)];
}

/** @param {string} offset */
function readDuration(offset) {
  const whole = String.raw`^(?:in |(${BACK_BEFORE})|\+|plus )?\s*(${DURATION})(?: after| later| (${BACK_AFTER}))?$`;
  const [, before, duration, after] = new RegExp(whole, "iu").exec(inDigits(offset).trim()) ?? [];
  if (!duration) return null;
  return { isBack: Boolean(before ?? after), spans: duration.toLowerCase().match(new RegExp(SPAN, "gu")) ?? [] };
}

/** @param {string} span Such as "3 weeks". */
function lengthOf(span) {
  const [, count, unit] = /^(.*) (\w+?)s?$/.exec(span) ?? [];
  const amount = readNumeral(/\d/.test(count) ? count : "1");
  if (unit in UNIT_MS) return { months: 0, ms: amount.times(UNIT_MS[unit]).toNumber() };
  const months = amount.times(unit === "year" ? 12 : 1);
  if (!months.isInteger()) throw new ToolError(`Months differ in length, so give “${span}” in days.`);
  return { months: months.toNumber(), ms: 0 };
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
 * @returns {string}
 */
export function reckon(date, offset, now) {
  const start = readDate(date, now);
  const isNow = date.trim().toLowerCase() === "now";
  if (offset === NO_OFFSET) return `${date} is ${spell(start, isNow)}`;

  const duration = readDuration(offset);
  if (!duration) {
    if (!isDate(offset)) {
      throw new ToolError(`“${offset}” is neither a duration, such as “3 weeks” or “10 days ago”, nor a date.`);
    }
    const [from, to] = pairOf(date, offset, now).sort((a, b) => a.getTime() - b.getTime());
    const days = Math.floor(to.getTime() / DAY_MS) - Math.floor(from.getTime() / DAY_MS);
    return `From ${spell(from, false)} to ${spell(to, false)}: ${days} day${days === 1 ? "" : "s"}`;
  }

  const { isBack, spans } = duration;
  const lengths = spans.map(lengthOf);
  /** @param {"months" | "ms"} part */
  const total = (part) => (isBack ? -1 : 1) * lengths.reduce((sum, length) => sum + length[part], 0);
  const hasHours = total("ms") % DAY_MS !== 0 || spans.some((span) => /hour|minute/.test(span));
  // Nobody counts hours from last midnight.
  if (hasHours && date.trim().toLowerCase() === "today") return reckon("now", offset, now);
  const end = new Date(addMonths(start, total("months")).getTime() + total("ms"));
  return `${spans.join(" and ")} ${isBack ? "before" : "after"} ${date} is ${spell(end, isNow || hasHours)}`;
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
      implies: ({ offset = "" }) =>
        isDate(offset) ? "days minus" : readDuration(offset)?.isBack === false ? "plus" : "",
    },
    ({ date, offset }) => ({ text: reckon(date, offset, now()) }),
  );
}
