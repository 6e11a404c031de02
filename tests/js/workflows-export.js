/** Runs the examples of the definition on standard input, and prints the runs in each format. */

import { json } from "node:stream/consumers";
import { readWorkflow, run, runsAsJson, runsAsJsonLd, runsAsTurtle } from "../../web_template/apps/workflows/index.js";
import { scriptedModels } from "./scripted-models.js";

const workflow = readWorkflow(await json(process.stdin));
const models = scriptedModels((_id, { type }) => (type === "noul" ? 0.4 : [0.75, 0.25]));
const runs = await Promise.all(workflow.examples.map((example) => run(models, workflow, example)));
const [turtle, jsonLd, plain] = [runsAsTurtle, runsAsJsonLd, runsAsJson].map((write) => write([workflow], runs));
console.log(JSON.stringify({ turtle, jsonLd, plain }));
