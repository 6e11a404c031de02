/** Tells a visitor that their browser is too old. A page loads it apart from its other scripts, which may not parse. */

import { browserFault } from "../lib/device/browser.js";

const fault = browserFault();
const place = document.getElementById("error");
if (fault && place) {
  place.textContent = fault;
  document.body.dataset.state = "error";
}
