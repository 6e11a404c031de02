/** The chat's part of the loader panel: the menu of sizes, what the chosen one needs, and the way out after a crash. */

import { memoryAllowance } from "../../../lib/device/memory-allowance.js";
import { openSite } from "../../../lib/site/index.js";
import { byId, element, setText } from "../../../ui/dom.js";
import { megabytes } from "../../../ui/format.js";
import { readQuery, writeQuery } from "../../../ui/url-options.js";
import { menu, setOptions } from "../../../ui/widgets/fields.js";
import { contextFor, fits, neededBytes, pickSize } from "../sizes.js";
import { openCrashRecord } from "./crashes.js";
import { listSizes } from "./site-sizes.js";

/** @import { ModelHost } from "../../../ui/model-host.js" */
/** @import { Size } from "../sizes.js" */

/** @typedef {Awaited<ReturnType<typeof connectSizePanel>>} SizePanel */

/**
 * @param {ModelHost} host
 * @param {URL} siteUrl
 */
export async function connectSizePanel(host, siteUrl) {
  const query = readQuery();
  const device = { engine: query.engine, backend: query.backend };
  const wanted = await listSizes(siteUrl, device);
  // If the backend that was asked for runs nothing, the host says so.
  const sizes = wanted.length > 0 ? wanted : await listSizes(siteUrl);
  const crashes = await openCrashRecord();
  const allowedBytes = memoryAllowance((await openSite(siteUrl)).index.memory, navigator);
  const needs = element("p", { id: "needs", class: "hint" });
  const crash = element("p", { id: "crash", class: "notice warning", role: "status" });
  const hasModels = new Set(sizes.map(({ model }) => model)).size > 1;
  const choice = menu({ id: "size", label: "Size" }, [], (at) => {
    size = sizes[Number(at)];
    isNamed = true;
    writeQuery(options());
    host.configure(options());
  });

  const keys = /** @type {const} */ (["model", "variant", "weights"]);
  const asked = sizes.filter((each) => keys.every((key) => each[key] === (query[key] ?? each[key])));
  // The address outlives a crash, so what it asks for gives way.
  const isUsable = asked.some(({ loadedBytes }) => loadedBytes < crashes.fatalBytes());
  let size = pickSize(isUsable ? asked : sizes, allowedBytes, crashes.fatalBytes());
  let isNamed = isUsable && query.variant !== undefined;
  if (!isUsable) writeQuery(device);

  // Only the visitor may name a variant that failed its check. Left unnamed, the library refuses it and says why.
  const options = () => ({
    ...device,
    model: size.model,
    ...((isNamed || !size.failed) && { variant: size.variant, weights: size.weights }),
  });
  /** @param {Size} each */
  const memoryOf = (each) => megabytes(neededBytes(each, contextFor(each, allowedBytes)));
  /** @param {Size} each */
  const nameOf = ({ model, variant, weights, failed }) =>
    [hasModels && model, variant, weights === "expanded" && "expanded", failed && "failed its check"]
      .filter(Boolean)
      .join(", ");

  function crashNote() {
    const fatalBytes = crashes.fatalBytes();
    if (fatalBytes === Infinity || host.state === "ready") return "";
    const what = "An earlier load ended this tab, probably for lack of memory.";
    if (size.loadedBytes < fatalBytes) return `${what} A smaller size is selected: ${nameOf(size)}.`;
    if (sizes.some(({ loadedBytes }) => loadedBytes < fatalBytes)) return `${what} This size may do so again.`;
    return `${what} This site has no smaller size. Close other tabs before you try again, or use another device.`;
  }

  function show() {
    const tokens = contextFor(size, allowedBytes).toLocaleString("en");
    const sentences = [
      `A download of ${megabytes(size.downloadBytes)}, made once.`,
      `It needs about ${memoryOf(size)} of memory when a conversation reaches its ${tokens} tokens.`,
      !fits(size, allowedBytes) && `This device may spare only ${megabytes(allowedBytes)}, and could end the tab.`,
    ];
    setText(needs, host.state === "ready" ? "" : sentences.filter(Boolean).join(" "));
    setText(crash, crashNote());
    choice.select.disabled = host.state === "loading";
  }

  host.addEventListener("change", () => {
    if (host.state === "loading") crashes.begin(size.loadedBytes);
    else crashes.end(host.state === "ready" ? size.loadedBytes : 0);
    show();
  });
  setOptions(
    choice.select,
    sizes.map((each, at) => [String(at), `${nameOf(each)} · ${memoryOf(each)} of memory`]),
    String(sizes.indexOf(size)),
  );
  choice.element.hidden = sizes.length < 2;
  byId("selectors").append(choice.element);
  byId("loader-detail").after(needs);
  byId("error").before(crash);
  return { menu: choice.select, options, contextTokens: () => contextFor(size, allowedBytes) };
}
