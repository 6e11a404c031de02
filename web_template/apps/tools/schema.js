/** The JSON Schema of a call, for an engine that can constrain its decoding. */

/** @import { Slot, Tool } from "./tool.js" */

// In code points, so under `MAX_ARGUMENT_CHARACTERS` whatever they are. It also ends a model that rambles.
const MAX_WRITTEN_CHARACTERS = 200;

/** @param {Record<string, object>} properties */
const objectOf = (properties) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});

/** @param {Slot} slot */
const valueSchema = ({ fixed }) =>
  fixed ? { enum: [...fixed] } : { type: "string", minLength: 1, maxLength: MAX_WRITTEN_CHARACTERS };

/**
 * Whatever fits it passes `checkCall`. A tool without slots has no `args`.
 * @param {Pick<Tool, "id" | "slots">[]} tools
 */
export function callSchema(tools) {
  return {
    anyOf: tools.map(({ id, slots }) => {
      const args = objectOf(Object.fromEntries(slots.map((slot) => [slot.name, valueSchema(slot)])));
      return objectOf({ tool: { const: id }, ...(slots.length > 0 && { args }) });
    }),
  };
}
