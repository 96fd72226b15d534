// Draws edges: straight down through the rows, and curved in the gaps between them.

import { amount, largest, percent, svg } from "./dom.js";
import { boxAround } from "./layout.js";

const PORT_SPACING = 26;
const ARROW = 7;
const CLEARANCE = 16;
const TURN = 20;
/** An edge is hot if it runs more than once a call, and at least this often next to the hottest. */
const HOT_SHARE = 0.2;

/** Gives each near edge its ports, its heat and the box that it stays within. */
export function routeWires(scene) {
  for (const edge of scene.edges) if (edge.back && !edge.far) edge.lane = laneAroundEnds(edge);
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

/** A back edge also passes beside its header and its latch, on the side where the rest of it lies. */
function laneAroundEnds({ from, to, lane }) {
  if (from === to) return [beside(to, true)];
  const isRight = (lane[0] ?? centreOf(from)) >= centreOf(to) - 1;
  return [beside(to, isRight), ...lane, beside(from, isRight)];
}

function beside(node, isRight) {
  return isRight ? node.x + node.width + CLEARANCE : node.x - CLEARANCE;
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
      from.outgoing.size === 2 &&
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
  const foot = from.y + from.height;
  const bends = lane
    .slice(1)
    .map((x, step) => bend(x, rows[to.row + step + 1].top, lane[step], rows[to.row + step].bottom));
  return `M${start},${foot}${turn(start, lane.at(-1), foot, 1)}${bends.reverse().join("")}${turn(lane[0], end, to.y - ARROW, -1)}`;
}

/** A U-turn from one x to another, below `y` or, with a sign of -1, above it. */
function turn(x0, x1, y, sign) {
  const radius = Math.min(TURN / 2, Math.abs(x1 - x0) / 2) * Math.sign(x1 - x0);
  const far = y + sign * (sign > 0 ? TURN : TURN - ARROW);
  return `V${y}Q${x0},${far} ${x0 + radius},${far}H${x1 - radius}Q${x1},${far} ${x1},${y}`;
}

/** A step that only a diverged wave takes. It is no edge of the CFG, so it has no lane of its own. */
export function drawWaveStep(from, to) {
  const side = centreOf(to) > centreOf(from) ? 1 : -1;
  const [start, foot] = [centreOf(from) + side * from.width * 0.35, from.y + from.height];
  const [end, head] = [centreOf(to) - side * to.width * 0.35, to.y - ARROW];
  const lane = beside(to, side < 0) - side * 8;
  const way =
    head > foot ? bend(start, foot, end, head) : turn(start, lane, foot, 1) + turn(lane, end, head, -1);
  return svg(
    "g.wire.wave.on-path",
    {},
    svg("path", { d: `M${start},${foot}${way}`, "stroke-width": 2.5 }),
    arrowhead(end, to.y),
  );
}
