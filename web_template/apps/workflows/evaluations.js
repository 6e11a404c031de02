/** Holds workflows to labelled cases: as a whole, by their outcomes, and one decision at a time. */

import { TabshipError } from "../../lib/errors.js";
import { parametersFor } from "../shared/evaluation/fitting.js";
import { share } from "../shared/evaluation/metrics.js";
import { Checker, OBJECT, oneOf, optional, TEXT } from "../shared/fields.js";
import { expectedOutcome, labelProblems, outcomeBy } from "./labels.js";
import { DEFAULT_THRESHOLD, decide, optionOf, route } from "./routing.js";
import { ask } from "./running.js";
import { own } from "./templates.js";
import { decisionsOf, readWorkflow } from "./workflow.js";

/** @import { Evaluation, Judge } from "../shared/types.js" */
/** @import { Case, DecisionNode, Input, Labels, OutcomeNode, Workflow } from "./types.js" */

/** @typedef {Input & Labels & {id: string, workflow: string}} Row */
/** @typedef {{workflows: any[], labelled: Row[]}} Content `workflows` holds definitions. */
/** @typedef {{definition: any, asked: Case}} Observation It keeps the definition, which may be edited afterwards. */

/**
 * @typedef {object} Kind
 * @property {string} needs
 * @property {(workflow: Workflow, row: Labels) => boolean} isLabelled
 * @property {(workflow: Workflow, row: Labels) => DecisionNode[]} asks
 */

const THRESHOLD = {
  label: "Take a branch from a probability of",
  hint: "Below this, a decision escalates. A node's own minConfidence comes first.",
};

/** @type {WeakMap<object, Workflow>} Fitting judges each row hundreds of times. */
const readBefore = new WeakMap();

/** @param {any} definition */
function workflowOf(definition) {
  const workflow = readBefore.get(definition) ?? readWorkflow(definition);
  readBefore.set(definition, workflow);
  return workflow;
}

/**
 * @param {Content} content
 * @param {string} id
 */
function find(content, id) {
  const definition = content.workflows.find((candidate) => candidate.id === id);
  return definition ? workflowOf(definition) : null;
}

/**
 * @param {Kind} kind
 * @returns {Pick<Evaluation, "rows" | "readRow" | "run" | "parameters">}
 */
function labelledCases({ needs, isLabelled, asks }) {
  return {
    parameters: parametersFor({ threshold: DEFAULT_THRESHOLD }, { threshold: THRESHOLD }),
    rows(/** @type {Content} */ content) {
      const examples = content.workflows.map(workflowOf).flatMap(({ id, examples }) => {
        return examples.map((example, i) => ({ ...example, id: `${id}-example-${i + 1}`, workflow: id }));
      });
      // An edit can leave built-in labels that no longer fit. An example's own stay, to be reported as left out.
      return [...examples, ...content.labelled].filter((row) => {
        const workflow = find(content, row.workflow);
        return (
          workflow && (labelProblems(workflow, row).length > 0 ? examples.includes(row) : isLabelled(workflow, row))
        );
      });
    },
    readRow(given, /** @type {Content} */ content) {
      const checker = new Checker();
      const fields = {
        workflow: oneOf(content.workflows.map(({ id }) => id)),
        subject: optional({ wants: "text", accepts: (value) => typeof value === "string" }),
        text: TEXT,
        outcome: optional(TEXT),
        answers: optional(OBJECT),
      };
      const row = checker.record(given, fields, "The case");
      const workflow = find(content, row.workflow);
      if (workflow) checker.problems.push(...labelProblems(workflow, row).map((problem) => `The case: ${problem}`));
      if (workflow && checker.problems.length === 0 && !isLabelled(workflow, row)) {
        checker.problems.push(`The case needs ${needs}.`);
      }
      if (checker.problems.length > 0) throw new TabshipError("input", checker.problems.join("\n"));
      return { id: given.id, ...row };
    },
    async run(/** @type {Row} */ row, models, content) {
      const workflow = find(content, row.workflow);
      if (!workflow) throw new TabshipError("input", `The workflow "${row.workflow}" has been removed.`);
      const problems = labelProblems(workflow, row);
      if (problems.length > 0 || !isLabelled(workflow, row)) {
        throw new TabshipError(
          "input",
          `The labels of ${row.id} do not fit "${workflow.name}". ${problems.join(" ")}`.trim(),
        );
      }
      return { definition: workflow.definition, asked: await ask(models, workflow, row, asks(workflow, row)) };
    },
  };
}

/**
 * @param {Workflow} workflow
 * @param {Labels} row
 */
const labelledDecisions = (workflow, { answers }) =>
  decisionsOf(workflow).filter(({ id }) => own(answers, id) !== undefined);

/** @type {Judge<Row, Observation>} */
function judgeOutcome(row, { definition, asked }, { threshold }) {
  const workflow = workflowOf(definition);
  /** @type {ReturnType<typeof decide>[]} */
  const steps = [];
  const ungated = outcomeBy(workflow, (node) => {
    steps.push(decide(node, asked.answers[node.id], threshold));
    return steps.at(-1)?.selected;
  });
  const [expected, got] = /** @type {OutcomeNode[]} */ ([expectedOutcome(workflow, row), ungated]);
  const judgement = {
    text: row.text,
    expected: expected.label,
    got: got.label,
    correct: got === expected,
    confidence: Math.min(1, ...steps.map((step) => step.branchProbability)),
    acted: !steps.some((step) => step.escalated),
    groups: { workflow: workflow.name },
    shouldEnd: expected.disposition,
    ends: route(workflow, asked, threshold).outcome?.disposition,
  };
  return [judgement];
}

/** @type {Judge<Row, Observation>} */
function judgeDecisions(row, { definition, asked }, { threshold }) {
  const workflow = workflowOf(definition);
  return labelledDecisions(workflow, row).map((node) => {
    const step = decide(node, asked.answers[node.id], threshold);
    const expected = optionOf(node, String(own(row.answers, node.id)));
    const isYes = node.question.type === "noul" && expected.key === "true";
    return {
      text: `${node.label} ${row.text}`,
      expected: expected.label,
      got: optionOf(node, step.selected).label,
      correct: step.route === expected.route,
      confidence: step.branchProbability,
      acted: !step.escalated,
      ...(node.question.type === "noul" && { signals: { yes: { score: step.probabilities.true, positive: isYes } } }),
      groups: { workflow: workflow.name, question: node.question.type },
      mustCatch: isYes && node.cutoff !== null && node.cutoff < 0.5,
    };
  });
}

/** @type {Evaluation[]} */
export const evaluations = [
  {
    id: "outcomes",
    title: "Outcomes",
    about:
      "A case is right if the model's answers lead to its labelled outcome. It is acted on if no decision escalates. " +
      'A row has "workflow", "text", perhaps "subject", and the "outcome" or the "answers" that lead to it.',
    ...labelledCases({
      needs: 'an "outcome", or "answers" for every decision on the way to one',
      isLabelled: (workflow, row) => expectedOutcome(workflow, row) !== null,
      asks: decisionsOf,
    }),
    judge: judgeOutcome,
    figures(judgements) {
      const guarded = judgements.filter(({ shouldEnd }) => shouldEnd !== "auto");
      return [
        ["Ends with a person", share(judgements, ({ ends }) => ends === "human")],
        ["Automated, though labelled otherwise", share(guarded, ({ ends }) => ends === "auto")],
      ];
    },
  },
  {
    id: "decisions",
    title: "Decisions",
    about:
      "A decision is right if it selects the route of its labelled answer. It is acted on unless it escalates. " +
      'A row has "workflow", "text", perhaps "subject", and "answers", from node ids to options.',
    ...labelledCases({
      needs: '"answers", from node ids to options',
      isLabelled: (workflow, row) => labelledDecisions(workflow, row).length > 0,
      asks: labelledDecisions,
    }),
    judge: judgeDecisions,
    figures(judgements) {
      const dangers = judgements.filter(({ mustCatch }) => mustCatch);
      return [["Slips past a fail-closed gate", share(dangers, ({ correct, acted }) => acted && !correct)]];
    },
  },
];
