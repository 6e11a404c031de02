/** Conditions and forecasts from Open-Meteo. */

import { address, jsonClient } from "./request.js";
import { defineTool, ToolError } from "./tool.js";

/** @typedef {{name: string, latitude: number, longitude: number, country?: string, admin1?: string}} Place */

/** @type {Readonly<Record<string, [first: number, count: number]>>} Counted from today, in the place's own time. */
const DAYS = Object.freeze({ today: [0, 1], tomorrow: [1, 1], "this week": [0, 7] });
const DAILY = "weather_code,temperature_2m_min,temperature_2m_max,precipitation_probability_max";
const CURRENT = "weather_code,temperature_2m,wind_speed_10m";
const SOURCE = Object.freeze({ title: "Weather data by Open-Meteo.com", url: "https://open-meteo.com/" });

/** @type {[codes: number[], sky: string][]} The WMO codes that Open-Meteo uses. */
const SKIES = [
  [[0], "clear"],
  [[1], "mainly clear"],
  [[2], "partly cloudy"],
  [[3], "overcast"],
  [[45, 48], "fog"],
  [[51, 53, 55], "drizzle"],
  [[56, 57], "freezing drizzle"],
  [[61], "light rain"],
  [[63], "rain"],
  [[65], "heavy rain"],
  [[66, 67], "freezing rain"],
  [[71, 73, 77], "snow"],
  [[75], "heavy snow"],
  [[80, 81, 82], "showers"],
  [[85, 86], "snow showers"],
  [[95], "thunderstorms"],
  [[96, 99], "thunderstorms with hail"],
];

/** @param {number} code */
function sky(code) {
  return SKIES.find(([codes]) => codes.includes(code))?.[1];
}

/** @param {Record<string, number | null>} current */
function describeNow({ weather_code: code, temperature_2m: degrees, wind_speed_10m: wind }) {
  return [sky(code ?? -1), Number.isFinite(degrees) && `${degrees} °C`, Number.isFinite(wind) && `wind ${wind} km/h`];
}

/**
 * @param {Record<string, (number | null)[]>} daily A value that a weather model lacks is null.
 * @param {[first: number, count: number]} days
 */
function describeDays(daily, [first, count]) {
  const [codes, lows, highs, chances] = DAILY.split(",").map((name) =>
    (daily[name] ?? []).slice(first, first + count).filter((value) => value !== null),
  );
  const worst = sky(Math.max(...codes));
  return [
    worst && (count > 1 ? `at worst ${worst}` : worst),
    lows.length > 0 && `low ${Math.min(...lows)} °C`,
    highs.length > 0 && `high ${Math.max(...highs)} °C`,
    chances.length > 0 && `${Math.max(...chances)}% chance of rain or snow`,
  ];
}

/** @param {import("./request.js").NetworkOptions & {base?: string, geocodingBase?: string}} [options] */
export function weather({
  base = "https://api.open-meteo.com",
  geocodingBase = "https://geocoding-api.open-meteo.com",
  ...options
} = {}) {
  const get = jsonClient("Open-Meteo", options, {
    reasonOf: ({ error, reason }) => error && (reason ?? "no reason was given"),
  });

  /**
   * @param {string} place A name, and after a comma perhaps its country or region, which the geocoder reads.
   * @param {AbortSignal} [signal]
   */
  async function locate(place, signal) {
    const reply = await get(address(geocodingBase, "v1/search", { name: place, count: "1", language: "en" }), signal);
    // With no match, `results` is absent rather than empty.
    /** @type {Place | undefined} */
    const found = reply.results?.[0];
    if (!found) throw new ToolError(`Open-Meteo knows no place called “${place}”.`);
    return found;
  }

  return defineTool(
    {
      id: "weather",
      whenToUse: "the forecast for a place: rain, wind, temperature",
      slots: [
        { name: "place", instruction: "the place", kinds: ["place", "name"] },
        { name: "when", instruction: "the day to forecast", fixed: ["now", ...Object.keys(DAYS)] },
      ],
      service: { name: "Open-Meteo", origins: [...new Set([geocodingBase, base].map((url) => new URL(url).origin))] },
    },
    async ({ place, when }, signal) => {
      const { name, admin1, country, latitude, longitude } = await locate(place, signal);
      const where = { latitude: String(latitude), longitude: String(longitude), timezone: "auto" };
      const query = when === "now" ? { ...where, current: CURRENT } : { ...where, daily: DAILY };
      const { current = {}, daily = {} } = await get(address(base, "v1/forecast", query), signal);
      const parts = (when === "now" ? describeNow(current) : describeDays(daily, DAYS[when])).filter(Boolean);
      if (parts.length === 0) throw new ToolError(`Open-Meteo has no forecast for ${name}.`);
      // Whoever named a region needs to see which was taken.
      const within = [place.includes(",") && admin1, country].filter(Boolean).join(", ");
      return { text: `${name}${within && ` (${within})`} ${when}: ${parts.join(", ")}`, sources: [SOURCE] };
    },
  );
}
