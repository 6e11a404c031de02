/** Runs the examples of each definition, and gives the runs in each format. */

import {
  readWorkflow,
  run,
  runsAsJson,
  runsAsJsonLd,
  runsAsTurtle,
} from "../../../web_template/apps/workflows/index.js";
import { scriptedModels } from "../helpers/scripted-models.js";
import { answerCases } from "./job.js";

const models = scriptedModels((_id, { type }) => (type === "noul" ? 0.4 : [0.75, 0.25]));

await answerCases(async (definition) => {
  const workflow = readWorkflow(definition);
  const runs = await Promise.all(workflow.examples.map((example) => run(models, workflow, example)));
  const [turtle, jsonLd, plain] = [runsAsTurtle, runsAsJsonLd, runsAsJson].map((write) => write([workflow], runs));
  return { turtle, jsonLd, plain };
});
