/** A chat agent that is shared as a link. Nothing here touches the page. */

export { Conversation } from "./conversation.js";
export { readLink, writeLink } from "./link.js";
export { DEFAULT_PERSONA, readPersona } from "./persona.js";
export { plan } from "./planner.js";
export { chatTools } from "./toolbox.js";
