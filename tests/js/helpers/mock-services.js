/** Starts the mocks of support/mock_services.py, which the browser tests use too. `PYTHON` names another interpreter. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { after } from "node:test";
import { fileURLToPath } from "node:url";

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

/** Gives their address. They end with the suite. */
export async function startMockServices() {
  const server = spawn(process.env.PYTHON ?? pathOf("../../../.venv/bin/python"), [pathOf("serve_services.py")], {
    env: { ...process.env, PYTHONPATH: pathOf("../..") },
    stdio: ["pipe", "pipe", "inherit"],
  });
  after(() => server.stdin.end());
  const [address] = await once(server.stdout, "data");
  return String(address).trim();
}
