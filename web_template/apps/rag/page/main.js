/** The RAG app's page. */

import { openStore } from "../../retrieval/database.js";
import { libraryOf, SCHEMA } from "../library.js";
import { createDocumentsView } from "./documents-view.js";
import { createEmbeddingBar } from "./embedding-bar.js";
import { createJudgeView } from "./judge-view.js";
import { createRouterView } from "./router-view.js";

/** @param {import("../../shared/types.js").AppContext} context */
export async function mount(context) {
  const library = libraryOf(context.content);
  // If the stored documents cannot be read, the page says why and goes on without touching them.
  await context.guard(async () => library.open(await openStore(context.storageKey, SCHEMA)))();
  library.addEventListener(
    "write",
    context.shareChanges(() => library.catchUp()),
  );
  library.addEventListener("change", context.contentChanged);
  document.body.append(createEmbeddingBar(library));

  const judge = createJudgeView(context, library);
  const router = createRouterView(context, library);
  const documents = createDocumentsView(context, library);
  context.addView("judge", "Judge", judge.element, judge.onShow);
  context.addView("router", "Router", router.element, router.onShow);
  context.addView("documents", "Documents", documents.element, documents.onShow);
}
