// What one field holds at each op of a block. A `lens` is the field and the view, before or after the plan.

import { FREE, INCOMING, MIXED, UNKNOWN, applyEffect, bitOf, bitsOf, nameOf, valueSet } from "./mode.js";
import { prologueBetween } from "./module.js";

/** The block's ops; after the plan, in their new order and with the writes among them. */
export function itemsOf(block, view) {
  if (view === "before") return block.ops;
  const ops = block.order?.map((index) => block.ops[index]) ?? block.ops;
  if (!block.writes.length) return ops;
  const writes = Map.groupBy(block.writes, (write) => write.before);
  return [
    ...ops.flatMap((op, place) => [...(writes.get(place) ?? []), op]),
    ...(writes.get(ops.length) ?? []),
  ];
}

/** After the plan the solver has the last word. */
export function entryBits(block, { field, view }) {
  const bits = applyEffect(bitsOf(block.fn.entry[view], field), bitsOf(block.reach[view], field));
  if (view === "before") return bits;
  const { entry } = block.verdicts[field];
  if (entry !== "conflict") return bitOf(field, entry);
  return ["conflict", "unknown", "unreached"].includes(nameOf(bits, field)) ? bits : bits | MIXED;
}

/** The block's `entry` and `exit` values, and a line for each item. Kept, as every redraw asks again. */
export function replay(block, lens) {
  block.replays ??= {};
  return (block.replays[`${lens.view} ${lens.field}`] ??= replayAfresh(block, lens));
}

function replayAfresh(block, lens) {
  const { field, view } = lens;
  let bits = entryBits(block, lens);
  const entry = nameOf(bits, field);
  const lines = itemsOf(block, view).map((item) => {
    const arriving = bits;
    const effect = item.isSite ? item.effect : item.needs;
    bits = applyEffect(bits, bitsOf(effect, field));
    const line = {
      item,
      arriving,
      value: nameOf(bits, field),
      need: !item.isSite && valueSet(effect, field),
    };
    line.clashes = view === "before" && !!line.need && (arriving & ~FREE & ~bits) !== 0;
    if (item.clobber) bits = UNKNOWN;
    if (item.callee) bits = applyEffect(bits, bitsOf(item.callee.effect[view], field));
    return line;
  });
  return { entry, exit: nameOf(bits, field), exitBits: bits, lines };
}

/** A conflict lasts until the next write; this is the block where the values first meet. */
export function conflictBegins(block, lens) {
  // Blocks are numbered in reverse postorder, so this leaves out a loop's back edges.
  const bringsIt = (source) =>
    source.number < block.number && valueOnEdge(source, block, lens) === "conflict";
  return replay(block, lens).entry === "conflict" && !block.predecessors.some(bringsIt);
}

function valueOnEdge(source, target, lens) {
  const prologue = lens.view === "after" && prologueBetween(source, target);
  return (prologue && valueSet(prologue.effect, lens.field)) || replay(source, lens).exit;
}

/** Whether the op, or what it calls, can replace the field's value. */
export function disturbs(op, { field, view }) {
  return op.clobber || (!!op.callee && (bitsOf(op.callee.effect[view], field) & ~INCOMING) !== 0);
}
