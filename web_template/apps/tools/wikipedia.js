/** The opening of the Wikipedia article that best matches a topic. */

import { shorten } from "../shared/shorten.js";
import { actionApi } from "./mediawiki.js";
import { address } from "./request.js";
import { defineTool, ToolError } from "./tool.js";

/** @typedef {{title: string, index: number, extract?: string, pageprops?: {disambiguation?: string}}} Page */

const MAX_EXTRACT_CHARACTERS = 400;

/** @param {import("./request.js").NetworkOptions & {base?: string}} [options] */
export function wikiLookup({ base = "https://en.wikipedia.org", ...options } = {}) {
  const call = actionApi("Wikipedia", base, options);
  return defineTool(
    {
      id: "wiki_lookup",
      whenToUse: "explain a topic, person or event",
      slots: [
        {
          name: "topic",
          instruction: "the subject to look up",
          kinds: ["topic", "name", "person", "place", "organization", "noun"],
        },
      ],
      service: { name: "Wikipedia", origins: [new URL(base).origin] },
    },
    async ({ topic }, signal) => {
      const search = { action: "query", generator: "search", gsrsearch: topic, gsrlimit: "3" };
      const extracts = { prop: "extracts|pageprops", exintro: "1", explaintext: "1", exsentences: "2", exlimit: "3" };
      const reply = await call({ ...search, ...extracts, ppprop: "disambiguation" }, signal);
      // With no match there is no `query` at all. A generator's pages come unordered, with their rank in `index`.
      /** @type {Page[]} */
      const pages = Object.values(reply.query?.pages ?? {});
      const page = pages
        .toSorted((a, b) => a.index - b.index)
        .find(({ extract, pageprops }) => extract?.trim() && pageprops?.disambiguation === undefined);
      if (!page?.extract) throw new ToolError(`Wikipedia has no article on “${topic}”.`);
      const url = address(base, `wiki/${encodeURIComponent(page.title.replaceAll(" ", "_"))}`);
      return {
        text: `${page.title}: ${shorten(page.extract, MAX_EXTRACT_CHARACTERS)}`,
        sources: [{ title: `Wikipedia: ${page.title}`, url }],
      };
    },
  );
}
