/** Runs tasks one after another. One that fails does not hold up the next. */
export class Queue {
  /** @type {Promise<unknown>} Resolves when the last task so far is over. */
  tail = Promise.resolve();

  /** @type {<Result>(task: () => Promise<Result>) => Promise<Result>} */
  run = (task) => {
    const result = this.tail.then(task);
    this.tail = result.catch(() => {});
    return result;
  };
}
