/** Runs a gateway in Cloudflare's own runtime. All that it fetches goes to the stand-in. */

import { readFileSync } from "node:fs";
import { Miniflare, Response as RuntimeResponse } from "miniflare";
import { mockWeb } from "./mock-web.js";

/** `options` are Miniflare's. By default they are what the manual has an owner set. */
export function startGateway(scriptPath, record, options = {}) {
  const fetchMock = mockWeb(record);
  return new Miniflare({
    modules: true,
    script: readFileSync(scriptPath, "utf8"),
    compatibilityDate: "2026-04-01",
    compatibilityFlags: ["global_fetch_strictly_public"],
    kvNamespaces: ["LINKS"],
    // Otherwise Miniflare asks Cloudflare where this machine is.
    cf: false,
    async outboundService(request) {
      const { body, status, headers } = await fetchMock(request);
      return new RuntimeResponse(body, { status, headers: [...headers] });
    },
    ...options,
  });
}
