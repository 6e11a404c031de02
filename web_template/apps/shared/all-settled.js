/** Runs tasks side by side, so that what they ask of a model while a site is bundled shares its runs. */

/**
 * As `Promise.all`, but one that fails does not cut the others short.
 * @template Value
 * @param {Promise<Value>[]} tasks
 */
export async function allSettled(tasks) {
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}
