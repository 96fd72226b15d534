// Turns the address into a selection: what was clicked, the origins of the values that meet there, and the
// `need` that they clash with, if there is one.

import { MIXED, nameOf } from "./mode.js";
import { traceOrigins } from "./trace.js";
import { replay, threadBits } from "./values.js";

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
  return { ...selection, origins: [{ ...demand(clash), path: steps }], need: demand(need), divergence };
}

async function opSelection(module, op, lens) {
  const { block } = op;
  const { lines } = replay(block, lens);
  const end = lines.findIndex((line) => line.item === op);
  const { arriving, need, clashes } = lines[end];
  return {
    block,
    item: op,
    arriving: nameOf(arriving, lens.field),
    clashes,
    origins: await traceOrigins(module, block, end, arriving & ~MIXED, lens),
    need: need ? { kind: "need", value: need, block, item: op } : null,
  };
}

/** A block's conflict is at its entry, or else comes out of a call in it. */
async function blockSelection(module, block, lens) {
  const { entry, exit, exitBits, lines } = replay(block, lens);
  const selection = { block, origins: [] };
  if (entry === "conflict") {
    const bits = threadBits(block, lens);
    selection.conflict = "entry";
    selection.divergence = nameOf(bits, lens.field) !== "conflict";
    selection.origins = await traceOrigins(module, block, 0, bits, lens);
  } else if (exit === "conflict") {
    selection.conflict = "exit";
    selection.origins = await traceOrigins(module, block, lines.length, exitBits & ~MIXED, lens);
  }
  return selection;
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
    markEnd(origin, origin.value === selection.need?.value && !selection.item?.isSite ? "source" : "clash");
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
