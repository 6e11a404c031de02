/** What this browser keeps of the person's own: workflows, runs and unsaved text. Other tabs share it. */

/** @import { AppContext } from "../../shared/types.js" */
/** @import { Case } from "../types.js" */

/** @typedef {"definition" | "case"} DraftKind */
/** @typedef {{definition: any, runs: Case[], drafts: unknown[]}} Belongings Of one workflow. */

const STORED_VERSION = 1;
/** @type {DraftKind[]} */
const DRAFT_KINDS = ["definition", "case"];

/**
 * A change is made to what is stored now, so another tab's changes survive it.
 * @template Item
 * @param {AppContext} context
 * @param {string} name
 * @param {() => unknown} onOtherTab
 */
function keptList(context, name, onOtherTab) {
  const stored = context.stored(name, STORED_VERSION);
  const list = {
    /** @type {Item[]} */
    items: [],
    /** @returns {Item[]} */
    reread() {
      list.items = stored.read() ?? [];
      return list.items;
    },
    /** @param {(items: Item[]) => Item[]} change */
    update(change) {
      list.items = change(list.reread());
      stored.write(list.items);
    },
  };
  list.reread();
  stored.watch(() => list.reread() && onOtherTab());
  return list;
}

/**
 * @param {AppContext} context
 * @param {() => unknown} onOtherTab
 */
export function openKept(context, onOtherTab) {
  /** @type {ReturnType<typeof keptList<any>>} */
  const definitions = keptList(context, "workflows", onOtherTab);
  /** @type {ReturnType<typeof keptList<Case>>} */
  const runs = keptList(context, "runs", onOtherTab);
  /** @type {(kind: DraftKind, id: string) => import("../../shared/types.js").Stored} */
  const draft = (kind, id) => context.draft(`${kind} ${id}`);
  /** @param {string} id */
  const definitionOf = (id) => definitions.reread().find((saved) => saved?.id === id);

  /** @type {(id: string, definition: any) => void} Without a definition, none is kept. */
  function define(id, definition) {
    definitions.update((items) => [...items.filter((saved) => saved?.id !== id), ...(definition ? [definition] : [])]);
  }

  return {
    definitions,
    runs,
    draft,
    definitionOf,
    /**
     * Puts another definition, or none, in a workflow's place.
     * @param {string} id
     * @param {any} definition
     * @param {boolean} goesOn Whether it is still the same workflow, whose cases stay.
     * @returns {Belongings} What went.
     */
    replace(id, definition, goesOn) {
      const kinds = goesOn ? DRAFT_KINDS.slice(0, 1) : DRAFT_KINDS;
      const gone = {
        definition: definitionOf(id),
        runs: goesOn ? [] : runs.reread().filter(({ workflowId }) => workflowId === id),
        drafts: kinds.map((kind) => draft(kind, id).read()),
      };
      for (const kind of kinds) draft(kind, id).write(null);
      if (gone.runs.length > 0) runs.update((items) => items.filter(({ workflowId }) => workflowId !== id));
      define(id, definition);
      return gone;
    },
    /**
     * @param {string} id The one that it had, or a free one.
     * @param {Belongings} gone
     */
    putBack(id, gone) {
      for (const [at, value] of gone.drafts.entries()) if (value !== null) draft(DRAFT_KINDS[at], id).write(value);
      runs.update((items) => [...gone.runs.map((run) => ({ ...run, workflowId: id })), ...items]);
      define(id, gone.definition && { ...gone.definition, id });
    },
  };
}
