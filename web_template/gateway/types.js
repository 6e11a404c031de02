/** What Cloudflare gives the gateway. This module holds no code. */

/**
 * @typedef {object} Env
 * @property {{fetch: (request: Request) => Promise<Response>}} ASSETS
 * @property {{get: (key: string) => Promise<string | null>, put: (key: string, value: string) => Promise<void>}} [LINKS]
 * @property {string} [BRAVE_API_KEY]
 * @property {string} [SEARXNG_URL]
 * @property {string} [SEARXNG_AUTHORIZATION] The whole header, for an instance behind a password.
 */

/** @typedef {{env: Env, site: URL, signal: AbortSignal}} Context `site` is the address of the request. */

export {};
