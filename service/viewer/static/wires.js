// Draws edges: straight down through the rows, and curved in the gaps between them.

import { amount, largest, percent, svg } from "./dom.js";
import { ROW_GAP, boxAround } from "./layout.js";

const PORT_SPACING = 26;
const ARROW = 7;
/** An edge is hot if it runs more than once a call, and at least this often next to the hottest. */
const HOT_SHARE = 0.2;

/** Gives each near edge its ports, its heat and the box that it stays within. */
export function routeWires(scene) {
  for (const node of scene.nodes) {
    spreadPorts(node, [...node.outgoing.values()], "start", (edge) =>
      edge.lane.length ? edge.lane.at(edge.back ? -1 : 0) : centreOf(edge.to),
    );
    spreadPorts(node, node.incoming, "end", (edge) =>
      edge.lane.length ? edge.lane.at(edge.back ? 0 : -1) : centreOf(edge.from),
    );
  }
  const hottest = largest(scene.edges, (edge) => edge.runs) || 1;
  for (const edge of scene.edges) {
    edge.heat = edge.runs / hottest;
    edge.hot = edge.heat >= HOT_SHARE && edge.runs > scene.fn.blocks[0].runs * 1.001;
    const passes = edge.lane.map((x) => ({ x, y: edge.to.y, width: 0, height: 0 }));
    Object.assign(edge, boxAround([edge.from, edge.to, ...passes]));
  }
}

function centreOf(node) {
  return node.x + node.width / 2;
}

function spreadPorts(node, edges, port, towards) {
  const near = edges.filter((edge) => !edge.far).sort((a, b) => towards(a) - towards(b));
  const spacing = Math.min(PORT_SPACING, (node.width - 20) / near.length);
  near.forEach((edge, place) => (edge[port] = centreOf(node) + (place - (near.length - 1) / 2) * spacing));
}

export function drawWire(edge, rows, onPath) {
  const { from, to } = edge;
  const width = 1.1 + 2.4 * Math.sqrt(edge.heat);
  const turnsLeft = edge.start < centreOf(from);
  return svg(
    "g.wire",
    { class: [edge.hot && "hot", edge.back && "back", onPath && "on-path"] },
    svg("title", {}, `${from.block.id} to ${to.block.id}: runs ${amount(edge.runs)}`),
    svg("path", {
      d: (edge.back ? backPath : forwardPath)(edge, rows),
      "stroke-width": width + (onPath ? 1 : 0),
    }),
    arrowhead(edge.end, to.y),
    edge.share !== null &&
      from.outgoing.size <= 2 &&
      svg(
        "text",
        {
          x: edge.start + (turnsLeft ? -7 : 7),
          y: from.y + from.height + 12,
          "text-anchor": turnsLeft ? "end" : "start",
        },
        percent(edge.share),
      ),
  );
}

function arrowhead(x, y) {
  return svg("polygon", { points: `${x - 5},${y - ARROW - 1} ${x + 5},${y - ARROW - 1} ${x},${y}` });
}

/** An S-curve from one height to another, leaving and arriving vertically. */
function bend(x0, y0, x1, y1) {
  const middle = (y0 + y1) / 2;
  return `V${y0}C${x0},${middle + (y1 - y0) * 0.2} ${x1},${middle - (y1 - y0) * 0.2} ${x1},${y1}`;
}

function forwardPath({ from, to, start, end, lane }, rows) {
  const xs = [start, ...lane, end];
  const bends = xs.slice(1).map((x, step) => {
    const row = from.row + step;
    return bend(xs[step], rows[row].bottom, x, rows[row + 1].top - (row + 1 === to.row ? ARROW : 0));
  });
  return `M${start},${from.y + from.height}${bends.join("")}`;
}

/** Out of the latch's foot, up the lane, and down into the header's top. */
function backPath({ from, to, start, end, lane }, rows) {
  const turn = ROW_GAP * 0.6;
  const foot = rows[from.row].bottom;
  let path = `M${start},${from.y + from.height}V${foot}`;
  path += `C${start},${foot + turn} ${lane.at(-1)},${foot + turn} ${lane.at(-1)},${foot}`;
  for (let step = lane.length - 1; step > 0; step--) {
    path += bend(lane[step], rows[to.row + step].top, lane[step - 1], rows[to.row + step - 1].bottom);
  }
  const head = to.y - ARROW;
  return `${path}V${head}C${lane[0]},${head - turn} ${end},${head - turn} ${end},${head}`;
}

/** A step that only a diverged wave takes. It is no edge of the CFG, so it has no lane. */
export function drawWaveStep(from, to) {
  const [x0, y0] = [centreOf(from) + from.width / 4, from.y + from.height];
  const side = centreOf(to) > centreOf(from) ? -1 : 1;
  const [x1, y1] = [centreOf(to) + (side * to.width) / 3, to.y - ARROW];
  const reach = ROW_GAP * 1.6;
  return svg(
    "g.wire.wave.on-path",
    {},
    svg("title", {}, `A diverged wave can run ${to.block.id} right after ${from.block.id}`),
    svg("path", {
      d: `M${x0},${y0}C${x0},${y0 + reach} ${x1},${y1 - reach} ${x1},${y1}`,
      "stroke-width": 2.5,
    }),
    arrowhead(x1, to.y),
  );
}
