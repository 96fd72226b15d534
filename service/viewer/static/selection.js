// Turns the address into a selection: what was clicked, the origins of the values that meet there, and the
// `need` that they clash with, if there is one.

import { FREE, MIXED, bitOf, nameOf } from "./mode.js";
import { traceOrigins } from "./trace.js";
import { entryBits, itemsOf, replay } from "./values.js";

export async function findSelection(module, route, lens) {
  const fn = module.named(route.in ?? route.fn);
  if (!fn) return null;
  await module.open(fn);
  const site = fn.sites[Number(route.write)];
  if (site) return siteSelection(module, site);
  const block = fn.blocksById.get(route.block);
  const op = block?.ops[Number(route.op)];
  if (op) return opSelection(module, op, lens);
  return block ? blockSelection(module, block, lens) : null;
}

async function siteSelection(module, site) {
  const selection = { block: site.block, item: site, origins: [] };
  if (!site.cause) return selection;
  const { need, clash, path, divergence } = site.cause;
  const functions = new Set([need, clash, ...path].map((place) => module.functions[place.function]));
  await Promise.all([...functions].map((fn) => module.open(fn)));
  const blockAt = (place) => module.functions[place.function].blocks[place.block];
  const demand = (place) => ({
    kind: place.kind,
    value: place.value ?? "unknown",
    block: blockAt(place),
    item: blockAt(place).ops[place.op],
  });
  const steps = path.map((step) => ({ block: blockAt(step), wave: step.wave }));
  // A path names a block once, even if it goes around that block's own back edge.
  const items = itemsOf(site.block, "after");
  const placeOf = (place) => items.indexOf(demand(place).item);
  if (steps.length === 1 && placeOf(need) >= 0 && placeOf(clash) > placeOf(need)) steps.push(steps[0]);
  return {
    ...selection,
    origins: [{ ...demand(clash), role: "clash", path: steps }],
    need: demand(need),
    divergence,
  };
}

async function opSelection(module, op, lens) {
  const { lines } = replay(op.block, lens);
  const end = lines.findIndex((line) => line.item === op);
  const { arriving, clashes } = lines[end];
  const meeting = await meetingAt(module, op.block, end, arriving, lens);
  return { ...meeting, item: op, arriving: nameOf(arriving, lens.field), clashes };
}

/** A block's conflict is at its first unmet requirement, or else at its entry, or comes out of a call. */
async function blockSelection(module, block, lens) {
  const { entry, exit, exitBits, lines } = replay(block, lens);
  const unmet = lines.findIndex((line) => line.clashes);
  const at = async (conflict, end, bits) => ({
    ...(await meetingAt(module, block, end, bits, lens)),
    conflict,
  });
  if (unmet >= 0) return at("unmet", unmet, lines[unmet].arriving);
  if (entry === "conflict") return at("entry", -1, entryBits(block, lens));
  if (exit === "conflict") return at("exit", lines.length, exitBits);
  return { block, origins: [] };
}

/** Where the values at line number `end` of a block come from; at -1, those at its entry. */
async function meetingAt(module, block, end, bits, lens) {
  const line = replay(block, lens).lines[end];
  const need = line?.need ? { kind: "need", value: line.need, block, item: line.item } : null;
  const isContested = line?.clashes || nameOf(bits, lens.field) === "conflict";
  const harmless = isContested ? FREE | (need ? bitOf(lens.field, need.value) : 0) : 0;
  const trace = (followsWaves) =>
    traceOrigins(module, { block, end: Math.max(end, 0) }, bits & ~harmless & ~MIXED, lens, followsWaves);
  const clash = (origins) => new Set(origins.map(({ value }) => value)).size > (need ? 0 : 1);
  const ofThreads = await trace(false);
  // What no single thread brings, a diverged wave does.
  const divergence = isContested && !clash(ofThreads);
  const origins = divergence ? await trace(true) : ofThreads;
  for (const origin of origins) origin.role = isContested ? "clash" : "source";
  return { block, origins, need, divergence };
}

/** What to highlight in one function: each end's role, the blocks on the paths, and the steps between them. */
export function marksIn(fn, selection) {
  const marks = { roles: new Map(), ends: new Set(), blocks: new Set(), steps: [] };
  if (!selection) return marks;
  const markEnd = ({ block, item }, role) => {
    if (block.fn !== fn) return;
    marks.ends.add(block);
    marks.blocks.add(block);
    marks.roles.set(item ?? block, role);
  };
  markEnd(selection, "selected");
  for (const origin of selection.origins) {
    markEnd(origin, origin.role);
    markPath(fn, origin.path, marks);
  }
  if (selection.need) markEnd(selection.need, "need");
  return marks;
}

function markPath(fn, path, marks) {
  path.forEach(({ block, wave }, place) => {
    if (block.fn !== fn) return;
    marks.blocks.add(block);
    const [previous, next] = [path[place - 1]?.block, path[place + 1]?.block];
    if (previous?.fn === fn) marks.steps.push({ source: previous, target: block, wave });
    if (wave) marks.ends.add(block);
    if (path[place + 1]?.wave) marks.ends.add(block);
    for (const neighbour of [previous, next]) {
      if (!neighbour || neighbour.fn === fn) continue;
      marks.ends.add(block);
      const call = block.ops.find((op) => op.callee === neighbour.fn);
      if (call && !marks.roles.has(call)) marks.roles.set(call, "via");
    }
  });
}
