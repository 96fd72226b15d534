// Puts the scene's nodes in rows, and the rows in bands that the layout library can take one at a time.
//
// dagre's time grows faster than the graph, and its recursion overflows the stack at a few thousand nodes.
// Bands keep it linear. In a graph of several bands an edge that spans many rows, or leaves its band, is
// `far`: it is drawn as a pair of links, which is easier to follow than a line many screens long.

import { loopOrder } from "./loops.js";

const BAND_NODES = { least: 50, most: 120 };
const ROW_NODES = 40;
const LONG_EDGE_ROWS = 16;
const MOST_NEAR_EDGES = 48;

/** Sets `row` on each node and `back` and `far` on each edge. Returns the bands, as lists of rows. */
export function assignLayers({ nodes, edges }) {
  const rows = assignRows(nodes);
  const isLarge = nodes.length > BAND_NODES.most;
  for (const edge of edges) {
    edge.back = edge.to.row <= edge.from.row;
    const degree = Math.max(edge.from.outgoing.size, edge.to.incoming.length);
    const span = Math.abs(edge.to.row - edge.from.row);
    edge.far = isLarge && span > (degree > MOST_NEAR_EDGES ? 1 : LONG_EDGE_ROWS);
  }
  const bands = cutBands(rows, edges);
  bands.forEach((band, number) => band.flat().forEach((node) => (node.band = number)));
  for (const edge of edges) edge.far ||= edge.from.band !== edge.to.band && !joinsNextRow(edge);
  return bands;
}

function joinsNextRow(edge) {
  return edge.to.row === edge.from.row + 1;
}

/** Each node goes as high as it can, except that what follows a loop goes below the whole loop. */
function assignRows(nodes) {
  const successors = nodes.map((node) => [...node.outgoing.keys()].map((target) => target.number));
  const { order, place, header, last } = loopOrder(successors);
  const rows = [];
  const loopBottom = new Map();
  const loopsOf = function* (number) {
    for (let loop = last.has(number) ? number : header[number]; loop >= 0; loop = header[loop]) yield loop;
  };
  for (const number of order) {
    let row = 0;
    for (const { from } of nodes[number].incoming) {
      if (place[from.number] >= place[number]) continue;
      row = Math.max(row, from.row + 1);
      for (const loop of loopsOf(from.number)) {
        if (last.get(loop) >= place[number]) break;
        row = Math.max(row, loopBottom.get(loop) + 1);
      }
    }
    while (rows[row]?.length >= ROW_NODES) row++;
    (rows[row] ??= []).push(nodes[number]);
    nodes[number].row = row;
    for (const loop of loopsOf(number)) loopBottom.set(loop, Math.max(loopBottom.get(loop) ?? 0, row));
  }
  return rows;
}

/** Cuts below the rows where the fewest edges would have to become far. */
function cutBands(rows, edges) {
  const crossing = rows.map(() => 0);
  for (const edge of edges) {
    if (edge.far || joinsNextRow(edge)) continue;
    const [top, bottom] = [edge.from.row, edge.to.row].sort((a, b) => a - b);
    for (let row = top; row < bottom; row++) crossing[row]++;
  }
  const bands = [];
  for (let start = 0; start < rows.length;) {
    let [row, count, cut] = [start, 0, null];
    for (; row < rows.length && count + rows[row].length <= BAND_NODES.most; row++) {
      count += rows[row].length;
      if (count >= BAND_NODES.least && (cut === null || crossing[row] <= crossing[cut])) cut = row;
    }
    const end = row === rows.length ? row : cut + 1;
    bands.push(rows.slice(start, end));
    start = end;
  }
  return bands;
}
