/** Tools written with Zod: their schemas for a target, or Zod's own judgement of a call. */

import * as z from "zod";
import { answerCases } from "./job.js";

const Place = z.object({ city: z.string().min(1), floor: z.int().positive().optional() });
const Task = z.object({
  title: z.string(),
  get parts() {
    return z.array(Task);
  },
});

const TOOLS = {
  weather: z.object({ request: Place.describe("Where"), unit: z.enum(["celsius", "fahrenheit"]).default("celsius") }),
  travel: z.object({ origin: Place, destination: Place, day: z.iso.date(), at: z.iso.time() }),
  invite: z.object({ guests: z.array(z.email()).min(1), note: z.string().nullable(), icon: z.emoji().optional() }),
  pay: z.discriminatedUnion("method", [
    z.object({ method: z.literal("credit_card"), amount: z.number().positive() }),
    z.object({ method: z.literal("voucher"), code: z.string().regex(/^(?<shop>[A-Z]{2})-\d+$/) }),
  ]),
  plan: Task,
  locate: z.object({ point: z.tuple([z.number().min(-90).max(90), z.number()]), host: z.ipv4().nullish() }),
  score: z.object({ marks: z.record(z.enum(["home", "away"]), z.int()) }),
  open: z.intersection(z.object({ filePath: z.string() }), z.object({ line: z.union([z.int(), z.literal("end")]) })),
  store: z.object({ data: z.record(z.string(), z.unknown()) }),
};

await answerCases(({ options, name, values }) => {
  if (name) return TOOLS[name].safeParse(values).error?.message ?? "valid";
  return Object.entries(TOOLS).map(([name, type]) => ({ name, inputSchema: z.toJSONSchema(type, options) }));
});
