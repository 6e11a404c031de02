/** The Action API, which Wikipedia and Wikidata share. */

import { address, jsonClient } from "./request.js";

/**
 * @param {string} service
 * @param {string} base
 * @param {import("./request.js").NetworkOptions} options
 */
export function actionApi(service, base, options) {
  // The API reports errors with a 200.
  const get = jsonClient(service, options, { reasonOf: ({ error }) => error && (error.info ?? error.code ?? error) });
  /**
   * `origin=*` is what makes it send CORS headers to an anonymous page.
   * @param {Record<string, string>} query
   * @param {AbortSignal} [signal]
   */
  return (query, signal) =>
    get(address(base, "w/api.php", { ...query, format: "json", formatversion: "2", origin: "*" }), signal);
}
