/** Draws a directed graph as SVG, laid out by dagre. Its styles are in styles/graph.css. */

import { element, svg } from "../../../ui/dom.js";
import { Graph, layout } from "../../../vendor/dagre.js";
import { outlineOf, textBlock } from "./graph-nodes.js";

/** @import { Point, Shape } from "./graph-nodes.js" */

/**
 * @typedef {object} Emphasis
 * @property {"active" | "dim"} [state]
 * @property {number} [weight] From 0 to 1. It sets a node's size or an edge's thickness.
 * @property {number} [step] Its place in the order in which things light up.
 */

/**
 * @typedef {Emphasis & {id: string, label: string, detail?: string, shape?: Shape, tone?: string, pickable?: boolean,
 *   selected?: boolean}} GraphNode
 */
/** @typedef {Emphasis & {from: string, to: string, label?: string, dashed?: boolean}} GraphEdge */

const ARROW_PX = 8;
const WRAP_PX = Object.freeze({ box: 150, pill: 150, diamond: 110, circle: 84 });

/**
 * @param {{label: string, nodes: GraphNode[], edges: GraphEdge[], direction?: "TB" | "LR",
 *   onPick?: (id: string) => unknown}} spec With `onPick`, every node can be picked unless some say which can.
 */
export function drawGraph({ label, nodes, edges, direction = "TB", onPick }) {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ rankdir: direction, nodesep: 18, edgesep: 14, ranksep: 40, marginx: 8, marginy: 8 });
  // dagre keeps its nodes in plain objects, where an id such as "constructor" is not safe.
  const keys = new Map(nodes.map(({ id }, at) => [id, `n${at}`]));
  const shaped = nodes.map((node) => {
    const text = textBlock(node.label, node.detail, WRAP_PX[node.shape ?? "box"]);
    const outline = outlineOf(node.shape ?? "box", text, node.weight);
    const place = { width: outline.width, height: outline.height, x: 0, y: 0 };
    graph.setNode(keys.get(node.id) ?? "", place);
    return { node, text, outline, place };
  });
  const byId = new Map(shaped.map((entry) => [entry.node.id, entry]));
  const routed = edges.flatMap((edge, at) => {
    const [from, to] = [byId.get(edge.from), byId.get(edge.to)];
    if (!from || !to) return [];
    const text = edge.label ? textBlock(edge.label, undefined, 120, 11) : null;
    const size = text ? { width: text.width + 10, height: text.height + 4 } : { width: 0, height: 0 };
    const route = { ...size, labelpos: "c", x: 0, y: 0, points: /** @type {Point[]} */ ([]) };
    graph.setEdge(keys.get(edge.from) ?? "", keys.get(edge.to) ?? "", route, `e${at}`);
    return [{ edge, from, to, text, route }];
  });
  layout(graph);

  const lines = routed.map(({ edge, from, to, text, route }) => {
    const bends = route.points.slice(1, -1);
    const ends = [from.outline.rim(from.place, bends[0]), to.outline.rim(to.place, bends[bends.length - 1])];
    const attributes = { class: `edge${edge.dashed ? " dashed" : ""}`, "data-from": edge.from, "data-to": edge.to };
    const group = emphasised(svg("g", attributes, ...arrow([ends[0], ...bends, ends[1]], edge.weight ?? 0)), edge);
    if (text) {
      const plate = svg("rect", {
        x: -route.width / 2,
        y: -route.height / 2,
        width: route.width,
        height: route.height,
      });
      group.append(svg("g", { transform: `translate(${route.x} ${route.y})` }, plate, text.element));
    }
    return group;
  });

  const anyPickable = nodes.some(({ pickable }) => pickable !== undefined);
  const shapes = shaped.map(({ node, text, outline, place }) => {
    const title = svg("title", {}, [node.label, node.detail].filter(Boolean).join(": "));
    const attributes = { class: "node", "data-node": node.id, transform: `translate(${place.x} ${place.y})` };
    const group = emphasised(svg("g", attributes, title, outline.element, text.element), node);
    if (node.tone) group.dataset.tone = node.tone;
    if (node.selected) group.setAttribute("aria-current", "true");
    if (onPick && (node.pickable ?? !anyPickable)) makePickable(group, () => onPick(node.id));
    return group;
  });

  const { width = 0, height = 0 } = nodes.length > 0 ? graph.graph() : {};
  const picture = svg("svg", { viewBox: `0 0 ${width} ${height}` }, ...lines, ...shapes);
  const box = element("div", { class: "graph", role: "group", "aria-label": label, tabindex: 0 }, picture);
  box.style.setProperty("--width", `${width}px`);
  if (direction === "TB") centreOnceShown(box);
  return box;
}

/**
 * A graph that is wider than its box starts at the middle, where its root is.
 * @param {HTMLElement} box
 */
function centreOnceShown(box) {
  const observer = new ResizeObserver(() => {
    if (box.clientWidth === 0) return;
    box.scrollLeft = (box.scrollWidth - box.clientWidth) / 2;
    observer.disconnect();
  });
  observer.observe(box);
}

/**
 * @param {SVGElement} group
 * @param {Emphasis} emphasis
 */
function emphasised(group, { state, weight, step }) {
  if (state) group.dataset.state = state;
  if (weight !== undefined) group.style.setProperty("--weight", String(weight));
  if (step !== undefined) {
    group.classList.add("stepped");
    group.style.setProperty("--step", String(step));
  }
  return group;
}

/**
 * @param {SVGElement} group
 * @param {() => unknown} pick
 */
function makePickable(group, pick) {
  group.setAttribute("role", "button");
  group.setAttribute("tabindex", "0");
  group.addEventListener("click", pick);
  group.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    pick();
  });
}

/**
 * A line that rounds its bends, and its head.
 * @param {Point[]} points
 * @param {number} weight
 */
function arrow(points, weight) {
  const [before, tip] = points.slice(-2);
  const angle = Math.atan2(tip.y - before.y, tip.x - before.x);
  const size = ARROW_PX + 5 * weight;
  const base = { x: tip.x - size * Math.cos(angle), y: tip.y - size * Math.sin(angle) };
  const bends = points.slice(1, -1).map((bend, at, all) => {
    const next = all[at + 1];
    const end = next ? { x: (bend.x + next.x) / 2, y: (bend.y + next.y) / 2 } : base;
    return `Q${bend.x} ${bend.y} ${end.x} ${end.y}`;
  });
  const transform = `translate(${tip.x} ${tip.y}) rotate(${(angle * 180) / Math.PI})`;
  return [
    svg("path", { d: `M${points[0].x} ${points[0].y}${bends.join("")}` }),
    svg("polygon", { points: `0,0 ${-size},${size / 2} ${-size},${-size / 2}`, transform }),
  ];
}
