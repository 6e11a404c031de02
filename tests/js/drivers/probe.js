/** Judges a backend's numbers for a probe, as the worker does. */

import { FAMILIES } from "../../../web_template/lib/families/index.js";
import { probeFault } from "../../../web_template/lib/worker/probe.js";
import { answerCases, job } from "./job.js";

const rule = FAMILIES[job.family].probeRule(job.meta);

await answerCases(({ expected, found, compute }) => probeFault(rule, expected, found, compute));
