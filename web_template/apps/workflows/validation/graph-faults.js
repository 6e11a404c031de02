/** Faults in a graph as a whole: cycles, nodes that nothing leads to, and paths that are too long. */

/**
 * @param {string} start
 * @param {Map<string, Set<string>>} targets Of every node. Each target is itself a key.
 * @returns {{cycles: string[][], unreachable: string[], longestPath: string[]}} A cycle ends where it began.
 */
export function surveyGraph(start, targets) {
  /** @type {string[][]} */
  const cycles = [];
  /** @type {Map<string, string[]>} */
  const longestFrom = new Map();

  /**
   * @param {string} id
   * @param {string[]} trail
   * @returns {string[]}
   */
  function visit(id, trail) {
    if (trail.includes(id)) {
      cycles.push([...trail.slice(trail.indexOf(id)), id]);
      return [];
    }
    const known = longestFrom.get(id);
    if (known) return known;
    const onward = Array.from(targets.get(id) ?? [], (target) => visit(target, [...trail, id]));
    const longest = [id, ...onward.reduce((best, path) => (path.length > best.length ? path : best), [])];
    longestFrom.set(id, longest);
    return longest;
  }

  const longestPath = visit(start, []);
  const unreachable = [...targets.keys()].filter((id) => !longestFrom.has(id));
  for (const id of unreachable) visit(id, []);
  return { cycles, unreachable, longestPath };
}
