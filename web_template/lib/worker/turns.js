/** Cuts a long call into turns. Between them the page may send another call, or drop this one. */

/** @import { Backend, BatchProgress, Pace } from "../types.js" */

/** @typedef {{isOver: boolean, value?: unknown, progress?: BatchProgress}} Turn */

// A GPU is left idle at each pause, and Firefox takes 100 ms over every wait for it.
const TURN_MS = Object.freeze({ wasm: 50, webgpu: 250 });

/** @implements {Pace} */
export class Turns {
  #turnMs;
  #endsAt = Number.POSITIVE_INFINITY;
  /** @type {(resume: () => void) => void} */
  #pause = () => {};
  /** @type {Map<number, () => Promise<Turn>>} */
  #paused = new Map();
  /** @type {BatchProgress | undefined} */
  #progress;

  /** @param {Backend} backend */
  constructor(backend) {
    this.#turnMs = TURN_MS[backend];
    this.overlaps = backend === "webgpu";
  }

  isDue = () => performance.now() > this.#endsAt;

  /** @type {Pace["report"]} */
  report = (progress) => {
    this.#progress = progress;
  };

  /** @type {Pace["pause"]} */
  pause = () => new Promise((resume) => this.#pause(resume));

  /**
   * @param {number} id
   * @param {() => Promise<unknown>} call
   * @param {boolean} mayPause
   */
  begin(id, call, mayPause) {
    /** @type {(turn: Turn | Promise<Turn>) => void} */
    let end;
    /** @type {(go: () => void) => Promise<Turn>} */
    const take = (go) =>
      new Promise((resolve) => {
        [end, this.#progress] = [resolve, undefined];
        this.#endsAt = mayPause ? performance.now() + this.#turnMs : Number.POSITIVE_INFINITY;
        this.#pause = (resume) => {
          this.#paused.set(id, () => take(resume));
          resolve({ isOver: false, progress: this.#progress });
        };
        go();
      });
    return take(() =>
      call().then(
        (value) => end({ isOver: true, value, progress: this.#progress }),
        (error) => end(Promise.reject(error)),
      ),
    );
  }

  /** @param {number} id */
  resume(id) {
    const goOn = this.#paused.get(id);
    this.drop(id);
    return goOn?.();
  }

  /** @param {number} id It has no run under way, so forgetting it frees all that it holds. */
  drop(id) {
    this.#paused.delete(id);
  }
}
