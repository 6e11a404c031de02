/** The classes and properties in which workflows and runs are exported. */

/** @import { Thing } from "../shared/rdf.js" */

export const EXPORT_VERSION = 1;

export const PREFIXES = Object.freeze({
  wf: `urn:tabship:workflows:${EXPORT_VERSION}:vocabulary#`,
  entity: `urn:tabship:workflows:${EXPORT_VERSION}:entity#`,
  data: `urn:tabship:workflows:${EXPORT_VERSION}:data#`,
});

export const NODE_CLASSES = Object.freeze({
  decision: "DecisionNode",
  task: "TaskNode",
  auto: "AutomatedOutcome",
  human: "HumanReviewOutcome",
  block: "BlockedOutcome",
});
export const QUESTION_CLASSES = Object.freeze({
  choice: "ChoiceQuestion",
  score: "ScoreQuestion",
  noul: "YesNoQuestion",
});

/** @type {Record<string, string[]>} Each class with those directly beneath it. */
const CLASSES = {
  Workflow: [],
  Node: ["DecisionNode", "TaskNode", "OutcomeNode"],
  OutcomeNode: [NODE_CLASSES.auto, NODE_CLASSES.human, NODE_CLASSES.block],
  Question: Object.values(QUESTION_CLASSES),
  Option: [],
  Case: [],
  Run: [],
  Decision: [],
  Effect: [],
};

/** @type {readonly [name: string, domain: string, range: string][]} */
export const LINKS = Object.freeze([
  ["hasNode", "Workflow", "Node"],
  ["startsAt", "Workflow", "Node"],
  ["asks", "DecisionNode", "Question"],
  ["hasOption", "Question", "Option"],
  ["routesTo", "Option", "Node"],
  ["escalatesTo", "DecisionNode", "Node"],
  ["next", "TaskNode", "Node"],
  ["runOf", "Run", "Workflow"],
  ["processes", "Run", "Case"],
  ["hasDecision", "Run", "Decision"],
  ["performed", "Run", "Effect"],
  ["endedAt", "Run", "OutcomeNode"],
  ["atNode", "Decision", "DecisionNode"],
  ["selected", "Decision", "Option"],
  ["followedBy", "Decision", "Decision"],
  ["ofTask", "Effect", "TaskNode"],
]);

const ATTRIBUTES = [
  ...["id", "domain", "instructions", "key", "route", "minConfidence", "cutoff", "channel", "template", "detail"],
  ...["subject", "text", "source", "at", "threshold", "branchProbability", "lowestProbability"],
  ...["lowConfidence", "escalated", "truncated"],
];

/** @returns {Thing[]} */
export function vocabulary() {
  const parents = new Map(Object.entries(CLASSES).flatMap(([parent, kinds]) => kinds.map((kind) => [kind, parent])));
  /** @param {string | undefined} name */
  const link = (name) => (name ? { id: `wf:${name}` } : null);
  /** @type {(name: string, type: string, properties?: Thing["properties"]) => Thing} */
  const term = (name, type, properties = {}) => ({ id: `wf:${name}`, types: [`owl:${type}`], properties });
  const classes = [...new Set([...Object.keys(CLASSES), ...parents.keys()])];
  return [
    term("ontology", "Ontology", { "owl:versionInfo": String(EXPORT_VERSION) }),
    ...classes.map((name) => term(name, "Class", { "rdfs:subClassOf": link(parents.get(name)) })),
    ...LINKS.map(([name, from, to]) =>
      term(name, "ObjectProperty", { "rdfs:domain": link(from), "rdfs:range": link(to) }),
    ),
    ...ATTRIBUTES.map((name) => term(name, "DatatypeProperty")),
  ];
}
