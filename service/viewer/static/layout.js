// Gives each node of a scene its `x` and `y`, and each edge its `lane`: an x for every row between its ends.

/* global dagre */

import { largest, smallest, total } from "./dom.js";
import { assignLayers } from "./layers.js";

const ROW_GAP = 46;
const REMEMBERED_BANDS = 500;
const BUSY_MILLISECONDS = 100;

/** Lets the page respond between bands. Resolves to false as soon as the scene is no longer wanted. */
export async function layOut(scene, isWanted) {
  let pauseAt = performance.now() + BUSY_MILLISECONDS;
  for (const band of assignLayers(scene).map(describeBand)) {
    if (performance.now() > pauseAt) {
      await new Promise((resolve) => setTimeout(resolve));
      if (!isWanted()) return false;
      pauseAt = performance.now() + BUSY_MILLISECONDS;
    }
    takeResult(band, placeBand(band.job));
  }
  scene.rows = stackRows(scene.nodes);
  scene.box = boxAround(scene.nodes);
  return true;
}

export function boxAround(boxes) {
  const [x, y] = [smallest(boxes, (box) => box.x), smallest(boxes, (box) => box.y)];
  const width = largest(boxes, (box) => box.x + box.width) - x;
  return { x, y, width, height: largest(boxes, (box) => box.y + box.height) - y };
}

/** dagre sees each back edge reversed, which keeps its lane beside the loop. */
function describeBand(rows) {
  const nodes = rows.flat();
  const numbers = new Map(nodes.map((node, number) => [node, number]));
  const edges = nodes
    .flatMap((node) => [...node.outgoing.values()])
    .filter(({ far, from, to }) => !far && from !== to && numbers.has(to))
    .sort((a, b) => a.back - b.back);
  const job = {
    nodes: nodes.map(({ width, row }) => ({ width, row: row - nodes[0].row })),
    edges: edges.map(({ from, to, back }) => (back ? [to, from] : [from, to]).map((end) => numbers.get(end))),
  };
  return { nodes, edges, job };
}

/** Slides the band sideways, so that the edges from the band above come straight down. */
function takeResult({ nodes, edges }, { centres, lanes }) {
  const offsets = nodes.flatMap((node, number) =>
    node.incoming
      .filter((edge) => !edge.far && edge.from.band !== node.band)
      .map(({ from }) => from.x + from.width / 2 - centres[number]),
  );
  const shift = offsets.length ? total(offsets, (offset) => offset) / offsets.length : -centres[0];
  nodes.forEach((node, number) => (node.x = Math.round(centres[number] + shift - node.width / 2)));
  edges.forEach((edge, number) => (edge.lane = lanes[number].map((x) => Math.round(x + shift))));
}

function stackRows(nodes) {
  const heights = [];
  for (const node of nodes) heights[node.row] = Math.max(heights[node.row] ?? 0, node.height);
  let y = 0;
  const rows = heights.map((height) => ({ top: y, bottom: (y += height + ROW_GAP) - ROW_GAP }));
  for (const node of nodes) node.y = rows[node.row].top;
  return rows;
}

const placedBands = new Map();

/** A click changes a card or two, so most bands are the same as last time. */
function placeBand(job) {
  const key = JSON.stringify(job);
  if (placedBands.size > REMEMBERED_BANDS) placedBands.clear();
  if (!placedBands.has(key)) placedBands.set(key, runDagre(job));
  return placedBands.get(key);
}

/** The rows are given; dagre orders each row, and finds each node's centre and each edge's lane. */
function runDagre({ nodes, edges }) {
  const graph = new dagre.graphlib.Graph({ multigraph: true });
  // dagre needs a rank of its own between any two rows. The one node that is not ours is its root.
  const ranker = (ranked) => {
    for (const name of ranked.nodes()) ranked.node(name).rank = 2 * (nodes[name]?.row ?? 0);
  };
  graph.setGraph({ nodesep: 48, edgesep: 16, ranker });
  nodes.forEach(({ width }, number) => graph.setNode(`${number}`, { width, height: 1 }));
  edges.forEach(([from, to], number) => graph.setEdge(`${from}`, `${to}`, {}, `${number}`));
  dagre.layout(graph);
  const lane = ([from, to], number) => {
    const { points } = graph.edge(`${from}`, `${to}`, `${number}`);
    return points.slice(1, -1).flatMap(({ x }, rank) => (rank % 2 ? [x] : []));
  };
  return { centres: nodes.map((_, number) => graph.node(`${number}`).x), lanes: edges.map(lane) };
}
