/** Serves a site with its gateway until standard input closes. It prints its address, and logs fetches to a file. */

import { appendFileSync, readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { startGateway } from "../helpers/cloudflare.js";
import { KEY } from "../helpers/mock-web.js";

const [directory, wranglerJson, log] = process.argv.slice(2);
const settings = JSON.parse(wranglerJson);
const { include } = JSON.parse(readFileSync(`${directory}/_routes.json`));
const runtime = startGateway(`${directory}/_worker.js`, (call) => appendFileSync(log, `${JSON.stringify(call)}\n`), {
  compatibilityDate: settings.compatibility_date,
  compatibilityFlags: settings.compatibility_flags,
  kvNamespaces: settings.kv_namespaces.map(({ binding }) => binding),
  bindings: { BRAVE_API_KEY: KEY },
  assets: {
    directory,
    binding: "ASSETS",
    routerConfig: { has_user_worker: true, static_routing: { user_worker: include } },
  },
});
console.log((await runtime.ready).href);
await text(process.stdin);
await runtime.dispose();
