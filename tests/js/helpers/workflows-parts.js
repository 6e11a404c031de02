/** What the workflows' unit tests build their cases from. */

import { readWorkflow, run } from "../../../web_template/apps/workflows/index.js";
import { scriptedModels } from "./scripted-models.js";

/** A choice, then a score or a noul. `changes` are merged into the nodes that they name. */
export function definitionWith(changes = {}, top = {}) {
  const nodes = {
    topic: {
      type: "decision",
      question: { type: "choice", instructions: "Topic?", criteria: { fault: "Broken", risk: "Danger", chat: null } },
      routes: { fault: "size", risk: "harm", chat: "note" },
      onLowConfidence: "person",
    },
    size: {
      type: "decision",
      question: { type: "score", instructions: "Size?", criteria: ["none", "small", "large", "huge"] },
      routes: { "0-1": "note", "2+": "person" },
    },
    harm: {
      type: "decision",
      question: { type: "noul", instructions: "It does harm" },
      routes: { true: "stop", false: "note" },
      onLowConfidence: "person",
    },
    note: { type: "task", label: "Note it", channel: "audit", next: "done" },
    done: { type: "outcome", disposition: "auto" },
    person: { type: "outcome", disposition: "human" },
    stop: { type: "outcome", disposition: "block" },
  };
  for (const [id, change] of Object.entries(changes)) nodes[id] = { ...nodes[id], ...change };
  return { id: "test", name: "Test", start: "topic", nodes, ...top };
}

export const workflowWith = (changes, top) => readWorkflow(definitionWith(changes, top));

export const answering = (answers) => scriptedModels((id) => new Map(Object.entries(answers)).get(id));

export const runWith = (workflow, answers, options) => run(answering(answers), workflow, { text: "A case" }, options);

export const pathOf = ({ steps }) => steps.map(({ node }) => node).join(" ");
