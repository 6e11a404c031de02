/** The agent's part in `tabship bundle`. */

import { allSettled } from "../shared/all-settled.js";
import { withoutProse } from "../shared/json.js";
import examples from "./data/examples.json" with { type: "json" };
import tasks from "./data/tasks.json" with { type: "json" };
import { explore } from "./playback.js";
import { readToolFiles, toolbox } from "./toolbox.js";

/** @import { Models, UserFile } from "../shared/types.js" */
/** @import { Content } from "./toolbox.js" */

/** @param {UserFile[]} files */
export async function prepare(files) {
  const own = readToolFiles(withoutProse(files));
  const hosts = toolbox(own.tools).flatMap(({ service }) => service?.origins ?? []);
  const content = { tools: own.tools, examples: [...own.examples, ...examples], tasks };
  return { content, hosts: [...new Set(hosts)], warnings: own.warnings };
}

/**
 * @param {Content} content
 * @param {Models} models
 */
export async function record(content, models) {
  await allSettled(content.examples.map((example) => explore(models, example, content.tools)));
}
