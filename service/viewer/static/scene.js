// The graph to draw: a node for each block, fold and prologue, and the edges between them.

import { measureCard } from "./cards.js";
import { SMALL_FUNCTION } from "./fold.js";
import { prologueBetween } from "./module.js";
import { chooseRows } from "./rows.js";
import { replay } from "./values.js";

export class Scene {
  nodes = [];
  edges = [];
  /** The node of each block and prologue. */
  nodeOf = new Map();

  constructor(fn, groups, lens, marks) {
    Object.assign(this, { fn, lens });
    for (const blocks of groups) {
      if (blocks.length > 1) this.#add({ kind: "fold", block: blocks[0], blocks }, blocks);
      else this.#addBlock(blocks[0], marks);
    }
    for (const block of fn.blocks) {
      for (const { target, share } of block.edges) {
        for (const [from, to] of this.#hops(block, target)) this.#connect(from, to, block, share);
      }
    }
    for (const node of this.nodes) Object.assign(node, measureCard(node, lens));
  }

  /** The drawn edges that stand for one edge of the CFG. */
  edgesBetween(source, target) {
    return this.#hops(source, target).flatMap(([from, to]) => from.outgoing.get(to) ?? []);
  }

  #add(node, members) {
    Object.assign(node, { number: this.nodes.length, outgoing: new Map(), incoming: [] });
    this.nodes.push(node);
    for (const member of members) this.nodeOf.set(member, node);
  }

  #addBlock(block, marks) {
    const { lines } = replay(block, this.lens);
    const isQuiet = !block.writes.length && block.verdicts[this.lens.field].partial === "none";
    const rows = chooseRows(lines, marks.roles, isQuiet && this.fn.blocks.length > SMALL_FUNCTION);
    this.#add({ kind: "block", block, rows }, [block]);
    if (this.lens.view === "before") return;
    for (const site of block.prologues) this.#add({ kind: "prologue", block, site }, [site]);
  }

  #hops(source, target) {
    const [from, via, to] = [source, prologueBetween(source, target), target].map((key) =>
      this.nodeOf.get(key),
    );
    if (via)
      return [
        [from, via],
        [via, to],
      ];
    return from === to && from.kind === "fold" ? [] : [[from, to]];
  }

  #connect(from, to, block, share) {
    if (!from.outgoing.has(to)) {
      const edge = {
        from,
        to,
        lane: [],
        runs: 0,
        share: from.kind === "block" && block.edges.length > 1 ? 0 : null,
      };
      from.outgoing.set(to, edge);
      to.incoming.push(edge);
      this.edges.push(edge);
    }
    const edge = from.outgoing.get(to);
    edge.runs += block.runs * share;
    if (edge.share !== null) edge.share += share;
  }
}
