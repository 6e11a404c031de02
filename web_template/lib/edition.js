/**
 * `tabship bundle` puts a digest of the whole site here, and the same in `site.json`.
 * @type {string | null}
 */
export const EDITION = null;
