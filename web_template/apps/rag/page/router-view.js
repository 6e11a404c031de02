/** The router: a question, and the thresholds of its three steps. */

import { TabshipError } from "../../../lib/errors.js";
import { labelled } from "../../../ui/widgets/fields.js";
import { panel } from "../../../ui/widgets/layout.js";
import { explore } from "../router.js";
import { passageList } from "./passage-list.js";
import { createQueryForm } from "./query-form.js";
import { createRouting } from "./router-result.js";

/**
 * @param {import("../../shared/types.js").AppContext} context
 * @param {import("../library.js").Library} library
 */
export function createRouterView(context, library) {
  const sliders = context.thresholds("router", () => query.regate());
  const query = createQueryForm(context, library, {
    id: "router",
    noun: "question",
    action: "Route",
    check() {
      if (library.corpus.documents.length > 0) return;
      throw new TabshipError("input", "There is no knowledge base to route to. Add some text under Documents.");
    },
    async ask(question, models) {
      const { routes, corpus } = library;
      const index = await library.index(models);
      const exploration = await explore(question, routes, index, models);
      const passages = exploration.checks.map(({ hits }) => passageList(hits, index, corpus.documents));
      return createRouting({ exploration, routes, passages }, sliders.values, context);
    },
  });

  const about = "The model picks a knowledge base or skips the search, then checks that what was found is an answer.";
  const replay = "The two leading bases are always checked, so a slider routes again with no call to the model.";
  const input = panel({ title: "Ask", hint: about }, labelled("Question", query.area), query.button);
  const thresholds = panel({ title: "Thresholds", hint: replay }, sliders.element);
  return { element: query.layOut(input, "Route", thresholds), onShow: query.onShow };
}
