// Finds where the values at a point come from, by walking backwards through blocks and calls.
//
// An origin is {kind, value, block, item, path}, where the path is the blocks from it to the point.

import { FREE, INCOMING, UNKNOWN, bitOf, bitsOf, nameOf, valueSet } from "./mode.js";
import { prologueBetween } from "./module.js";
import { disturbs, itemsOf } from "./values.js";

const ORIGINS_PER_VALUE = 2;
// Once every value has an origin, look this much further for second ones.
const EXTRA_STEPS = 50;

/** The nearest origins of the `expected` values just before item number `end` of the block. */
export function traceOrigins(module, { block, end }, expected, lens, followsWaves) {
  return new Trace(module, lens, expected, followsWaves).run({ block, end, inCallee: false, next: null });
}

class Trace {
  origins = [];
  queue = [];
  // Inside a callee the walk may not leave by its entry, so the two cases are seen separately.
  seen = [new Set(), new Set()];

  constructor(module, lens, expected, followsWaves) {
    Object.assign(this, { module, lens, expected, missing: expected, followsWaves });
  }

  async run(start) {
    this.queue.push(start);
    let extra = EXTRA_STEPS;
    for (const point of this.queue) {
      if (!this.missing && extra-- === 0) break;
      if (await this.passesItems(point)) await this.leaveBlock(point);
    }
    return this.origins;
  }

  /** Walks up the block, and says whether a value from its entry can get through. */
  async passesItems(point) {
    const { field, view } = this.lens;
    for (const item of itemsOf(point.block, view).slice(0, point.end).reverse()) {
      if (item.clobber) return this.found("clobber", "unknown", point, item);
      if (item.callee && !(await this.passesCall(item, point))) return false;
      if (!item.isSite && view === "after") continue;
      const value = valueSet(item.isSite ? item.effect : item.needs, field);
      if (value) return this.found(item.isSite ? "write" : "need", value, point, item);
    }
    return true;
  }

  async passesCall(op, point) {
    const { callee } = op;
    const promised = valueSet(callee.convention, this.lens.field);
    if (promised) return this.found("convention", promised, point, op);
    if (disturbs(op, this.lens)) {
      if (callee.kind === "declaration") return this.found("clobber", "unknown", point, op);
      await this.module.open(callee);
      const inside = { inCallee: true, next: point };
      for (const block of callee.returns) this.visit(block, inside);
      this.followWaves(callee, callee.size, inside);
    }
    return (bitsOf(callee.effect[this.lens.view], this.lens.field) & INCOMING) !== 0;
  }

  async leaveBlock(point) {
    const { block, inCallee } = point;
    const earlier = { inCallee, next: point };
    for (const source of block.predecessors) {
      if (this.passesPrologue(prologueBetween(source, block), point)) this.visit(source, earlier);
    }
    this.followWaves(block.fn, block.number, earlier);
    if (block.number === 0 && !inCallee) await this.leaveFunction(point);
  }

  passesPrologue(prologue, point) {
    const value = prologue && this.lens.view === "after" && valueSet(prologue.effect, this.lens.field);
    return !value || this.found("write", value, point, prologue);
  }

  /** Visits the blocks that a diverged wave may run right before a node of the wave graph. */
  followWaves(fn, node, earlier) {
    const pending = this.followsWaves ? [node] : [];
    while (pending.length) {
      for (const link of fn.waveLinks.get(pending.pop()) ?? []) {
        const [source, , prologue] = link;
        if (!this.isFirstVisit(link, earlier) || !this.passesPrologue(fn.sites[prologue], earlier.next))
          continue;
        if (source < fn.size) this.visit(fn.blocks[source], { ...earlier, wave: true });
        else pending.push(source);
      }
    }
  }

  async leaveFunction(point) {
    const { fn } = point.block;
    const { field, view } = this.lens;
    const promised = valueSet(fn.convention, field);
    if (fn.kind === "kernel")
      return this.found("initial", nameOf(bitsOf(fn.entry[view], field), field), point);
    if (promised) return this.found("convention", promised, point);
    if (fn.exported) this.found("entry", "unknown", point);
    for (const caller of fn.callers) {
      await this.module.open(caller);
      for (const op of caller.blocks.flatMap((block) => block.ops)) {
        if (op.callee === fn) this.visitCall(op, point);
      }
    }
  }

  visitCall(op, next) {
    const point = {
      block: op.block,
      end: itemsOf(op.block, this.lens.view).indexOf(op),
      inCallee: false,
      next,
    };
    const needed = this.lens.view === "before" && valueSet(op.needs, this.lens.field);
    if (needed) this.found("need", needed, point, op);
    else this.visit(op.block, point, op);
  }

  visit(block, point, key = block) {
    if (this.isFirstVisit(key, point)) this.queue.push({ block, end: Infinity, ...point });
  }

  isFirstVisit(key, { inCallee }) {
    const seen = this.seen[Number(inCallee)];
    return !seen.has(key) && !!seen.add(key);
  }

  /** Returns false: no earlier value gets past an origin. */
  found(kind, value, point, item) {
    const bit = { unknown: UNKNOWN, free: FREE }[value] ?? bitOf(this.lens.field, value);
    if (!(bit & this.expected)) return false;
    const rivals = this.origins.filter((origin) => origin.value === value);
    if (rivals.length >= ORIGINS_PER_VALUE || rivals.some((rival) => item && rival.item === item))
      return false;
    const path = [{ block: point.block }];
    for (let step = point; step.next; step = step.next)
      path.push({ block: step.next.block, wave: step.wave });
    this.origins.push({ kind, value, block: item?.block ?? point.block, item, path });
    this.missing &= ~bit;
    return false;
  }
}
