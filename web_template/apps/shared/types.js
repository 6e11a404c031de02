/** The types that the frame and the apps share. */

/** @import { Answer, Usage } from "../../lib/families/decision/answers.js" */
/** @import { ModelHost } from "../../ui/model-host.js" */

/** @typedef {"recorded" | "live"} Source */
/** @typedef {{name: string, text: string, folder?: string}} UserFile `folder` is its subfolder in a bundled one. */
/** @typedef {{answers: Record<string, Answer>, usage: Usage, source: Source, ms: number}} Decided */

/**
 * All that an app's logic knows of the models. It may be a recording, the page's own models, or anything else.
 * @typedef {object} Models
 * @property {Source} source
 * @property {string} embedderId Changes with the embedder's weights. Empty if there is no embedder.
 * @property {(state: unknown, questions: object) => Promise<Decided>} decide
 * @property {(texts: string[]) => Promise<Float32Array[]>} embed Each has unit length.
 * @property {(state: unknown, questions: object) => Promise<Record<string, string> | null>} tokensOf What the model
 *   reads for each question, decoded. Null without a live model.
 */

/**
 * An app's `content.json`.
 * @typedef {object} AppContent
 * @property {string} name
 * @property {string[]} hosts
 * @property {{name: string, family: string, id: string, bytes: number}[]} models The first is the main one.
 * @property {any} content
 */

/**
 * What an app's `page/main.js` exports.
 * @typedef {object} AppPage
 * @property {(context: AppContext) => unknown} mount
 * @property {(host: ModelHost, siteUrl: URL) => Promise<import("../../lib/types.js").LoadOptions>} [chooseModel] Takes
 *   the place of the frame's menus, and gives the options to start with.
 */

/**
 * What an app's `mount` is given.
 * @typedef {object} AppContext
 * @property {any} content What the app's `prepare` made at bundle time.
 * @property {string[]} hosts The other origins that this page may reach.
 * @property {string} storageKey Unique to this site and app.
 * @property {ModelHost} host
 * @property {boolean} isLoaded
 * @property {(id: string, label: string, element: HTMLElement, onShow?: () => void) => void} addView
 * @property {(id: string) => void} showView
 * @property {(id: string, count: number) => void} setViewCount Shown on the view's tab, unless it is 0.
 * @property {<T>(task: (models: Models) => Promise<T>) => Promise<T | null>} playback Null if a call was not recorded.
 * @property {<T>(task: (models: Models) => Promise<T>) => Promise<T | null>} attempt Live if loaded, else `playback`.
 * @property {<T>(task: (models: Models) => Promise<T>) => Promise<T>} live Loads the models if need be.
 * @property {(names: {id: string, action: string, busy: string, check?: () => unknown},
 *   task: (models: Models, checked: any) => Promise<unknown>) => {element: HTMLButtonElement,
 *   press: () => Promise<void>}} modelButton `check` may throw, which spares the download. The task gets what it
 *   returns, since a form can change while the model loads.
 * @property {(attributes: Record<string, string>, text: string, task: () => unknown) => HTMLButtonElement} button Its
 *   task is guarded, and a double click runs it once.
 * @property {<Args extends any[]>(task: (...args: Args) => unknown) => (...args: Args) => Promise<void>} guard Shows
 *   the task's error on the page.
 * @property {(evaluationId: string, onChange: (settings: Settings) => void) => Sliders} thresholds Sliders for that
 *   evaluation's parameters. They are saved for this model, and fitted values move them.
 * @property {(name: string, version: number) => Stored} stored
 * @property {(name: string) => Stored} draft For what was typed and not yet saved. It outlasts a reload.
 * @property {(done: string, undo: () => unknown) => void} offerUndo
 * @property {() => void} contentChanged Says that what the evaluations ran on is no longer what the app has.
 * @property {(reread: () => unknown) => () => void} shareChanges `reread` is called when another tab may have changed
 *   the app's store. The function that it gives tells the other tabs.
 */

/**
 * @typedef {object} Stored
 * @property {() => any} read Null if nothing is kept.
 * @property {(value: unknown) => void} write Null removes it.
 * @property {(listener: () => unknown) => void} watch For the changes that other tabs make.
 */
/** @typedef {{element: HTMLElement, values: Settings, set: (values: Settings) => void}} Sliders */

/** @typedef {Record<string, number>} Settings */

/**
 * @typedef {{name: string, label: string, min: number, max: number, step: number, value: number, hint?: string}}
 *   Parameter
 */

/**
 * One decision of an app, held to its label. An app may add fields for its own `cost` and `figures`.
 * @typedef {{
 *   text: string, expected: string, got: string, correct: boolean, confidence: number, acted: boolean,
 *   signals?: Record<string, {score: number, positive: boolean}>, groups?: Record<string, string>,
 *   [more: string]: any,
 * }} Judgement
 */

/**
 * @template Row, Observation
 * @typedef {(row: Row, observation: Observation, settings: Settings, content: any) => Judgement[]} Judge
 */
/** @typedef {(judgements: Judgement[]) => [label: string, value: string][]} Figures */

/**
 * A labelled set and how to score it. Only `run` may call a model, so that thresholds can move freely afterwards.
 * @typedef {object} Evaluation
 * @property {string} id
 * @property {string} title
 * @property {string} about
 * @property {string} [kind] Evaluations of one kind read the same labelled sets.
 * @property {(content: any) => any[]} rows The built-in ones. Each has an `id`, and may have a `split`.
 * @property {(row: any, content: any) => any} [readRow] Checks one of the user's.
 * @property {(file: UserFile, content: any) => any[]} [readSet] Reads a whole file, in place of `readRow`.
 * @property {(row: any, models: Models, content: any) => Promise<any>} run
 * @property {Parameter[]} parameters
 * @property {Judge<any, any>} judge
 * @property {(judgements: Judgement[]) => number} [cost] Lower is better. It replaces the cap on errors.
 * @property {Figures} [figures]
 * @property {boolean} [confusion] Whether `expected` and `got` take so few values that a table of them helps.
 */

export {};
