/** Unpacks each case, which is a part with its content in base64. */

import { unpack } from "../../../web_template/lib/download/bit-packing.js";
import { answerCases } from "./job.js";

await answerCases(({ content, ...part }) =>
  Buffer.from(unpack(part, new Uint8Array(Buffer.from(content, "base64")))).toString("base64"),
);
