/** The text and outlines of a graph's nodes, each centred on the origin. */

import { svg } from "../../../ui/dom.js";

/** @typedef {"box" | "diamond" | "circle" | "pill"} Shape */
/** @typedef {{x: number, y: number}} Point */

const MOST_LINES = 4;
const LINE_HEIGHT = 1.25;
// More than fits in the most lines. It bounds the measuring, and the node's title has the whole text.
const MOST_CHARACTERS = 200;

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/**
 * @param {string} text
 * @param {number} maxWidthPx
 * @param {number} sizePx
 */
function wrapped(text, maxWidthPx, sizePx) {
  ruler.font = `600 ${sizePx}px ${getComputedStyle(document.body).fontFamily}`;
  /** @param {string} line */
  const widthOf = (line) => ruler.measureText(line).width;
  const lines = text
    .slice(0, MOST_CHARACTERS)
    .split("\n")
    .flatMap((paragraph) => {
      const filled = [""];
      for (const word of paragraph.match(/\s*\S{1,22}/gu) ?? []) {
        const last = filled.length - 1;
        if (filled[last] === "" || widthOf(filled[last] + word) <= maxWidthPx) filled[last] += word;
        else filled.push(word.trimStart());
      }
      return filled;
    });
  if (lines.length > MOST_LINES) lines.splice(MOST_LINES - 1, lines.length, `${lines[MOST_LINES - 1]}…`);
  return lines.map((line) => ({ line, sizePx, width: widthOf(line) }));
}

/**
 * @param {string} label
 * @param {string | undefined} detail
 * @param {number} maxWidthPx
 * @param {number} [sizePx]
 */
export function textBlock(label, detail, maxWidthPx, sizePx = 13) {
  const main = wrapped(label, maxWidthPx, sizePx);
  const lines = [...main, ...(detail ? wrapped(detail, maxWidthPx, sizePx - 2) : [])];
  const height = lines.reduce((sum, line) => sum + line.sizePx * LINE_HEIGHT, 0);
  let top = -height / 2;
  const spans = lines.map((line, at) => {
    top += line.sizePx * LINE_HEIGHT;
    const y = top - (line.sizePx * LINE_HEIGHT) / 2;
    return svg(
      "tspan",
      { x: 0, y, "font-size": line.sizePx, class: at < main.length ? "" : "detail" },
      `${line.line} `,
    );
  });
  return { element: svg("text", {}, ...spans), width: Math.max(...lines.map(({ width }) => width)), height };
}

/**
 * @param {Shape} shape
 * @param {{width: number, height: number}} text
 * @param {number} [weight]
 */
export function outlineOf(shape, text, weight = 0) {
  const extra = 14 * weight;
  const radius = Math.hypot(text.width, text.height) / 2 + 5;
  const [across, down] = {
    box: [text.width / 2 + 12, text.height / 2 + 9],
    pill: [text.width / 2 + 16, text.height / 2 + 7],
    diamond: [text.width * 0.8 + 14, text.height * 1.1 + 14],
    circle: [radius, radius],
  }[shape].map((half) => half + extra);
  const box = { x: -across, y: -down, width: 2 * across, height: 2 * down };
  const element = {
    box: () => svg("rect", { ...box, rx: 7 }),
    pill: () => svg("rect", { ...box, rx: Math.min(down, 20) }),
    diamond: () => svg("polygon", { points: `0,${-down} ${across},0 0,${down} ${-across},0` }),
    circle: () => svg("circle", { r: across }),
  }[shape]();
  element.classList.add("outline");

  return {
    element,
    width: box.width,
    height: box.height,
    /**
     * Where a line from the centre to `towards` crosses the outline.
     * @param {Point} centre
     * @param {Point} towards
     */
    rim(centre, towards) {
      const [dx, dy] = [towards.x - centre.x, towards.y - centre.y];
      const [u, v] = [Math.abs(dx) / across, Math.abs(dy) / down];
      const reach = (shape === "diamond" ? u + v : shape === "circle" ? Math.hypot(u, v) : Math.max(u, v)) || 1;
      return { x: centre.x + dx / reach, y: centre.y + dy / reach };
    },
  };
}
