import { unlessAborted } from "./react/abort.js";

/** Runs tasks one after another. One that fails does not hold up the next. */
export class Queue {
  /** @type {Promise<unknown>} Resolves when the last task so far is over. */
  tail = Promise.resolve();

  /**
   * An aborted task rejects at once, and never starts if it has not.
   * @type {<Result>(task: () => Promise<Result>, signal?: AbortSignal) => Promise<Result>}
   */
  run = (task, signal) => {
    const result = this.tail.then(() => {
      signal?.throwIfAborted();
      return task();
    });
    this.tail = result.catch(() => {});
    return signal ? unlessAborted(result, signal) : result;
  };
}
