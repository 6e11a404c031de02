/** The tools that address a person: a simulated message, a question, and the end of the run. */

import { defineTool, ToolError } from "./tool.js";

export const ASK_USER = "ask_user";
export const FINISH = "FINISH";

/** @param {{onMessage?: (message: {to: string, text: string}) => void}} [options] */
export function sendMessage({ onMessage } = {}) {
  return defineTool(
    {
      id: "send_message",
      whenToUse: "send a message to someone",
      slots: [
        { name: "to", instruction: "the recipient", kinds: ["recipient", "person"] },
        { name: "text", instruction: "the message to send", kinds: ["clause", "result"] },
      ],
      sideEffect: true,
    },
    ({ to, text }) => {
      onMessage?.({ to, text });
      return { text: `Sent to ${to} (simulated): “${text}”` };
    },
  );
}

/** @param {{ask?: (question: string, signal?: AbortSignal) => Promise<string | null>}} [options] */
export function askUser({ ask } = {}) {
  return defineTool(
    {
      id: ASK_USER,
      whenToUse: "the request is too vague to act on",
      slots: [
        {
          name: "question",
          instruction: "the question to ask",
          extra: ["What would you like me to do?", "Which place do you mean?", "Who is it for?"],
        },
      ],
    },
    async ({ question }, signal) => {
      const reply = (await ask?.(question, signal))?.trim();
      if (!reply) throw new ToolError("The person gave no answer.");
      return { text: reply };
    },
  );
}

/** It only marks the end. The answer is the last good reply of another tool. */
export function finish() {
  return defineTool({ id: FINISH, whenToUse: "the goal is met, so stop", slots: [] }, () => ({ text: "Finished." }));
}
