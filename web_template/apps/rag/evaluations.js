/** What the evaluation view offers. */

import { judgeEvaluation } from "./evaluation/judge.js";
import { routerEvaluation } from "./evaluation/router.js";

export const evaluations = [
  judgeEvaluation("two"),
  judgeEvaluation("three"),
  judgeEvaluation("noul"),
  routerEvaluation,
];
