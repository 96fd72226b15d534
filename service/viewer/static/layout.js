// Gives each node of a scene its `x` and `y`, and each edge its `lane`: an x for every row that it passes.

import { largest, smallest, total } from "./dom.js";
import { assignLayers } from "./layers.js";

export const ROW_GAP = 46;
const REMEMBERED_BANDS = 500;

/** Resolves to false if a later call took its place. */
export async function layOut(scene) {
  const bands = assignLayers(scene).map(describeBand);
  const results = await placeBands(bands.map((band) => band.job));
  if (!results) return false;
  bands.forEach((band, number) => takeResult(band, results[number]));
  scene.rows = stackRows(scene.nodes);
  scene.box = boxAround(scene.nodes);
  return true;
}

export function boxAround(boxes) {
  const [x, y] = [smallest(boxes, (box) => box.x), smallest(boxes, (box) => box.y)];
  const width = largest(boxes, (box) => box.x + box.width) - x;
  return { x, y, width, height: largest(boxes, (box) => box.y + box.height) - y };
}

/** A back edge gets a lane beside its loop, between two points: above the header, and below the latch. */
function describeBand(rows) {
  const nodes = rows.flat();
  const top = nodes[0].row - 1;
  const job = { nodes: nodes.map(({ width, row }) => ({ width, row: row - top })), edges: [] };
  const numbers = new Map(nodes.map((node, number) => [node, number]));
  const addPoint = (row) => job.nodes.push({ width: 1, row: row - top }) - 1;
  const laneNumbers = new Map();
  for (const edge of nodes.flatMap((node) => [...node.outgoing.values()])) {
    edge.lane = [];
    if (edge.far || !numbers.has(edge.to)) continue;
    let ends = [numbers.get(edge.from), numbers.get(edge.to)];
    if (edge.back) {
      const [above, below] = [addPoint(edge.to.row - 1), addPoint(edge.from.row + 1)];
      job.edges.push([above, ends[1]], [ends[0], below]);
      ends = [above, below];
    }
    laneNumbers.set(edge, job.edges.push(ends) - 1);
  }
  return { nodes, job, laneNumbers };
}

/** Slides the band sideways, so that the edges from the band above come straight down. */
function takeResult({ nodes, laneNumbers }, { centres, lanes }) {
  const offsets = nodes.flatMap((node, number) =>
    node.incoming
      .filter((edge) => !edge.far && edge.from.band !== node.band)
      .map(({ from }) => from.x + from.width / 2 - centres[number]),
  );
  const shift = offsets.length ? total(offsets, (offset) => offset) / offsets.length : -centres[0];
  nodes.forEach((node, number) => (node.x = Math.round(centres[number] + shift - node.width / 2)));
  for (const [edge, number] of laneNumbers) edge.lane = lanes[number].map((x) => Math.round(x + shift));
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
let layoutWorker = null;
let abandonLayout = null;

/** Sends the worker only the bands that it has not placed before. */
async function placeBands(jobs) {
  abandonLayout?.();
  if (placedBands.size > REMEMBERED_BANDS) placedBands.clear();
  const keys = jobs.map((job) => JSON.stringify(job));
  const missing = [...jobs.keys()].filter((number) => !placedBands.has(keys[number]));
  if (missing.length) {
    const results = await askWorker(missing.map((number) => jobs[number]));
    if (!results) return null;
    missing.forEach((number, place) => placedBands.set(keys[number], results[place]));
  }
  return keys.map((key) => placedBands.get(key));
}

function askWorker(jobs) {
  const worker = startLayoutWorker();
  return new Promise((resolve, reject) => {
    const settle = (finish, outcome) => {
      abandonLayout = null;
      finish(outcome);
    };
    worker.onmessage = ({ data }) => settle(resolve, data);
    worker.onerror = ({ message }) => settle(reject, new Error(`The layout failed: ${message}`));
    abandonLayout = () => {
      worker.terminate();
      layoutWorker = null;
      settle(resolve, null);
    };
    worker.postMessage(jobs);
  });
}

export function startLayoutWorker() {
  const source = () => new Blob([document.getElementById("layout-worker").text], { type: "text/javascript" });
  return (layoutWorker ??= new Worker(URL.createObjectURL(source())));
}
