/** The exchanges that the planner is shown first. None is among the prompts that it is measured on. */

/** @typedef {{text: string, tool: string, args?: Record<string, string>}} Shot */

// A small model picks this far more aptly than "none".
export const NO_TOOL = "chat";

/** @type {Shot[]} */
export const SHOTS = [
  { text: "Hey, how are you?", tool: NO_TOOL },
  { text: "What is 12 * 34?", tool: "calculator", args: { expression: "12 * 34" } },
  { text: "Who was Marie Curie?", tool: "wikipedia", args: { topic: "Marie Curie" } },
  { text: "What is the weather in Oslo?", tool: "weather", args: { place: "Oslo", when: "now" } },
  { text: "What time is it now?", tool: "time" },
  { text: "Write a limerick about a frog.", tool: NO_TOOL },
  { text: "Tell me about volcanoes.", tool: "wikipedia", args: { topic: "volcanoes" } },
  { text: "Will it be rainy in Lima tomorrow?", tool: "weather", args: { place: "Lima", when: "tomorrow" } },
  { text: "Work out 15% of 80", tool: "calculator", args: { expression: "15% of 80" } },
  { text: "Add ten and 250", tool: "calculator", args: { expression: "10 + 250" } },
  { text: "What is the date today?", tool: "time" },
  { text: "Thanks a lot, bye!", tool: NO_TOOL },
  { text: "Where is the Taj Mahal?", tool: "wikipedia", args: { topic: "Taj Mahal" } },
  { text: "What do you think of my idea?", tool: NO_TOOL },
  { text: "Any tips for my first day at a new job?", tool: NO_TOOL },
];

/**
 * Apart, because a site without a gateway may have tools of its own by these names. With a second search among them, a
 * small model searches for sums and poems too.
 * @type {Shot[]}
 */
export const GATEWAY_SHOTS = [
  { text: "Search the web for folding kayaks", tool: "web_search", args: { query: "folding kayaks" } },
  { text: "Read https://example.org/report", tool: "read_page" },
  { text: "What does www.example.com/faq say?", tool: "read_page" },
  { text: "https://example.net/a/7 in short", tool: "read_page" },
];
