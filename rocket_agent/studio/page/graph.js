// The diagram of the live run's graph. The nodes lie on an ellipse, so the layout suits any graph.

import { $, $$, renderIfChanged, setText } from "./dom.js";
import { onStateUpdate } from "./feed.js";

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const WIDTH = 400;
const NODE_WIDTH = 84;
const NODE_HEIGHT = 24;
const ROW_HEIGHT = 39;
const MAX_LABEL_LENGTH = 10; // longer labels get a smaller font
const EDGE_BEND = 0.07; // the sideways offset of an edge's control point, which separates opposite edges
const CENTRE_PULL = 0.85; // how far an edge that skips nodes curves inwards, so that it passes beside them

let previousVisits = {};

function createSvgElement(tag, attributes = {}, ...children) {
  const element = document.createElementNS(SVG_NAMESPACE, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Return a Map of the centre of each of `nodes`, clockwise from the top, with at most two nodes in a row. */
function computePositions(nodes) {
  const lastRow = Math.ceil(nodes.length / 2);
  const getPosition = (index) => {
    const row = index <= lastRow ? index : 2 * lastRow - index;
    const offset = ((WIDTH - NODE_WIDTH) / 2 - 14) * Math.sqrt(1 - ((2 * row) / lastRow - 1) ** 2);
    return [WIDTH / 2 + (index <= lastRow ? offset : -offset), row * ROW_HEIGHT + NODE_HEIGHT / 2 + 1];
  };
  return new Map(nodes.map((name, index) => [name, getPosition(index)]));
}

/** Return where the ray from a node's centre towards a target point leaves the node's box. */
function findBorderPoint([x, y], [targetX, targetY]) {
  const scale = Math.min((NODE_WIDTH / 2 + 1) / Math.abs(targetX - x), (NODE_HEIGHT / 2 + 1) / Math.abs(targetY - y));
  return [x + (targetX - x) * scale, y + (targetY - y) * scale];
}

/** Return the SVG path between the node centres `source` and `target`, curved by the fraction `pull` towards the middle. */
function computeEdgePath(source, target, pull) {
  const [[x1, y1], [x2, y2]] = [source, target];
  if (source === target) {
    const side = x1 < WIDTH / 2 ? -1 : 1;
    return `M${x1 + (side * NODE_WIDTH) / 2} ${y1 - 6}c${side * 17} -5 ${side * 17} 17 ${side} 12`;
  }
  const middleX = (x1 + x2) / 2;
  const control = [middleX + (WIDTH / 2 - middleX) * pull + (y1 - y2) * EDGE_BEND, (y1 + y2) / 2 + (x2 - x1) * EDGE_BEND];
  return `M${findBorderPoint(source, control)}Q${control} ${findBorderPoint(target, control)}`;
}

function createNodeElement([name, [x, y]]) {
  const box = { x: -NODE_WIDTH / 2, y: -NODE_HEIGHT / 2, width: NODE_WIDTH, height: NODE_HEIGHT };
  const label = name.length > 1.6 * MAX_LABEL_LENGTH ? `${name.slice(0, 1.5 * MAX_LABEL_LENGTH)}…` : name;
  const text = createSvgElement("text", { "font-size": 14 * Math.min(1, MAX_LABEL_LENGTH / label.length) }, label);
  const attributes = { "data-node": name, transform: `translate(${x} ${y})` };
  return createSvgElement("g", attributes, createSvgElement("rect", box), text, createSvgElement("title", {}, name));
}

function createDiagram({ nodes, edges }) {
  const positions = computePositions(nodes);
  const height = Math.max(0, ...[...positions.values()].map(([, y]) => y + NODE_HEIGHT / 2 + 1));
  $("#graph").setAttribute("viewBox", `0 0 ${WIDTH} ${height}`);
  const areAdjacent = (source, target) => [1, nodes.length - 1].includes(Math.abs(nodes.indexOf(source) - nodes.indexOf(target)));
  const createEdgeElement = ([source, target]) =>
    createSvgElement("path", {
      "data-source-node": source,
      "data-target-node": target,
      d: computeEdgePath(positions.get(source), positions.get(target), areAdjacent(source, target) ? 0 : CENTRE_PULL),
    });
  return [...edges.map(createEdgeElement), ...[...positions].map(createNodeElement)];
}

/** Highlight the active node and its outgoing edges. Most nodes take no tick, so each flashes after it runs. */
function showGraph({ graph = { nodes: [], edges: [] }, node, visits = {}, status }) {
  $("#graph-card").hidden = !graph.nodes.length;
  renderIfChanged($("#diagram"), graph, () => createDiagram(graph));
  const activeNode = status === "ended" ? null : node;
  for (const element of $$("#diagram [data-node]")) {
    const name = element.dataset.node;
    element.classList.toggle("active", name === activeNode);
    if (name !== activeNode && visits[name] > (previousVisits[name] ?? 0)) element.firstChild.animate({ fill: "#4a6cae", offset: 0 }, 700);
  }
  for (const edge of $$("#diagram > path")) edge.classList.toggle("outgoing", edge.dataset.sourceNode === activeNode);
  previousVisits = visits;
  setText($("#outside"), activeNode && !graph.nodes.includes(activeNode) ? `task step: ${activeNode}` : "");
}

onStateUpdate(showGraph);
