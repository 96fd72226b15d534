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
export function traceOrigins(module, block, end, expected, lens) {
  return new Trace(module, lens, expected).run({ block, end, inCallee: false, next: null });
}

class Trace {
  origins = [];
  queue = [];
  // Inside a callee the walk may not leave by its entry, so the two cases are seen separately.
  seen = [new Set(), new Set()];

  constructor(module, lens, expected) {
    Object.assign(this, { module, lens, missing: expected });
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
      for (const block of callee.blocks)
        if (block.returns) this.visit(block, { inCallee: true, next: point });
    }
    return (bitsOf(callee.effect[this.lens.view], this.lens.field) & INCOMING) !== 0;
  }

  async leaveBlock(point) {
    for (const block of point.block.predecessors) {
      const prologue = this.lens.view === "after" && prologueBetween(block, point.block);
      const value = prologue && valueSet(prologue.effect, this.lens.field);
      if (value) this.found("write", value, point, prologue);
      else this.visit(block, { inCallee: point.inCallee, next: point });
    }
    if (point.block.number === 0 && !point.inCallee) await this.leaveFunction(point);
  }

  async leaveFunction(point) {
    const { fn } = point.block;
    const { field, view } = this.lens;
    const promised = valueSet(fn.convention, field);
    if (fn.kind === "kernel")
      return this.found("initial", nameOf(bitsOf(fn.entry[view], field), field), point);
    if (promised) return this.found("convention", promised, point);
    if (fn.outside) this.found("entry", "unknown", point);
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
    const seen = this.seen[Number(point.inCallee)];
    if (!seen.has(key)) this.queue.push({ block, end: Infinity, ...point });
    seen.add(key);
  }

  /** Returns false: no earlier value gets past an origin. */
  found(kind, value, point, item) {
    const rivals = this.origins.filter((origin) => origin.value === value);
    if (rivals.length >= ORIGINS_PER_VALUE || rivals.some((rival) => item && rival.item === item))
      return false;
    const path = [];
    for (let step = point; step; step = step.next) path.push({ block: step.block });
    this.origins.push({ kind, value, block: point.block, item, path });
    this.missing &= ~({ unknown: UNKNOWN, free: FREE }[value] ?? bitOf(this.lens.field, value));
    return false;
  }
}
