/** A small workflow to begin one's own from. */

/** @param {string[]} takenIds */
export function starter(takenIds) {
  let number = 1;
  while (takenIds.includes(`my-workflow-${number}`)) number += 1;
  return {
    id: `my-workflow-${number}`,
    name: `My workflow ${number}`,
    description: "Thanks people for praise, and passes complaints to a person.",
    start: "complaint",
    nodes: {
      complaint: {
        type: "decision",
        label: "A complaint?",
        question: { type: "noul", instructions: "The writer is complaining" },
        routes: { true: "person", false: "thank" },
        onLowConfidence: "person",
      },
      thank: {
        type: "task",
        label: "Say thanks",
        channel: "email",
        template: "Thanks for: {{input.text}}",
        next: "done",
      },
      person: { type: "outcome", label: "A person replies", disposition: "human" },
      done: { type: "outcome", label: "Done", disposition: "auto" },
    },
    examples: [{ text: "The soup was cold and nobody apologised." }, { text: "What a lovely evening, thank you!" }],
  };
}
