/** What the drivers share: a job arrives on standard input, and one outcome for each case leaves on standard output. */

import { text } from "node:stream/consumers";

export const job = JSON.parse(await text(process.stdin));

/** Only a TabshipError counts as a refusal. Any other error crashes the driver, and so fails the test. */
export async function answerCases(handle) {
  const outcomes = [];
  for (const input of job.cases) {
    try {
      outcomes.push({ value: await handle(input) });
    } catch (error) {
      if (error.name !== "TabshipError") throw error;
      outcomes.push({ code: error.code, message: error.message });
    }
  }
  process.stdout.write(JSON.stringify(outcomes));
}
