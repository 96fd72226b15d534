// Decides which blocks get a card of their own, and gathers the quiet ones into folds.

import { loopOrder } from "./loops.js";
import { hottestFirst } from "./module.js";
import { conflictBegins, replay } from "./values.js";

/** A function of this size is shown whole. */
export const SMALL_FUNCTION = 24;
/** As many cards as lay out in well under a second. */
const MOST_CARDS = 700;
const FEWEST_KEPT = 50;
/** One write can settle hundreds of conflicts. Past this many cards they would bury it, so they fold. */
const UNCLUTTERED_CARDS = 200;

function structureOf(fn) {
  fn.structure ??= loopOrder(fn.blocks.map((block) => block.edges.map(({ target }) => target.number)));
  return fn.structure;
}

export function blocksInOrder(fn) {
  return fn.blocks.length ? structureOf(fn).order.map((number) => fn.blocks[number]) : [];
}

export function isLoopHeader(block) {
  return structureOf(block.fn).last.has(block.number);
}

export function loopDepth(block) {
  const { header } = structureOf(block.fn);
  let depth = Number(isLoopHeader(block));
  for (let outer = header[block.number]; outer >= 0; outer = header[outer]) depth++;
  return depth;
}

/** Groups of blocks, in order. Notable and `revealed` blocks stand alone. */
export function foldFunction(fn, field, revealed) {
  if (fn.blocks.length <= SMALL_FUNCTION) return unfolded(fn);
  fn.notable ??= {};
  const kept = new Set([...(fn.notable[field] ??= notableBlocks(fn, field)), ...revealed]);
  const groups = singleEntryGroups(fn, kept);
  return groups.length <= 2 * MOST_CARDS + 3 * revealed.size ? groups : runsBetween(fn, kept);
}

export function unfolded(fn) {
  return blocksInOrder(fn).map((block) => [block]);
}

/** Writes come first. Both views count, so that the switch between them moves nothing. */
function notableBlocks(fn, field) {
  const [before, after] = ["before", "after"].map((view) => ({ field, view }));
  const cardsFor = (blocks) => singleEntryGroups(fn, new Set(blocks)).length;
  const written = hottestFirst(fn.sites).flatMap((site) => [site.block, ...site.sources]);
  let notable = [...new Set([fn.blocks[0], ...written])];
  while (notable.length > FEWEST_KEPT && cardsFor(notable) > MOST_CARDS) {
    notable = notable.slice(0, Math.floor(notable.length * 0.75));
  }
  for (const isNotable of [
    (block) => conflictBegins(block, after) || replay(block, after).entry !== replay(block, after).exit,
    (block) => conflictBegins(block, before),
    (block) => block.verdicts[field].partial === "must",
  ]) {
    const more = [...notable, ...fn.blocks.filter(isNotable)];
    if (cardsFor(more) <= UNCLUTTERED_CARDS) notable = more;
  }
  return notable;
}

/**
 * A fold has one way in: from the kept block that owns it, or at its first block. So every path that the
 * graph shows through a fold is a real one.
 */
function singleEntryGroups(fn, kept) {
  const { place } = structureOf(fn);
  const openLoops = loopsAround(fn, kept);
  const groups = [];
  // For each block, the fold that takes the quiet blocks after it.
  const foldAfter = new Map();
  for (const block of blocksInOrder(fn)) {
    if (kept.has(block)) {
      groups.push([block]);
      foldAfter.set(block, []);
      continue;
    }
    const sources = block.predecessors.filter((source) => place[source.number] < place[block.number]);
    const folds = new Set(sources.map((source) => foldAfter.get(source)));
    const [fold] = folds.size === 1 && !openLoops.has(block.number) ? folds : [[]];
    if (fold.push(block) === 1) groups.push(fold);
    foldAfter.set(block, fold);
  }
  return groups;
}

/** The headers of the loops that hold a kept block. Each must start a card, for its back edges to reach. */
function loopsAround(fn, kept) {
  const { header } = structureOf(fn);
  const headers = new Set();
  for (const block of kept) {
    for (let outer = header[block.number]; outer >= 0 && !headers.has(outer); outer = header[outer]) {
      headers.add(outer);
    }
  }
  return headers;
}

/** For tangles and huge switches, which have no single-entry regions: one fold between two kept blocks. */
function runsBetween(fn, kept) {
  const groups = [];
  for (const block of blocksInOrder(fn)) {
    const previous = groups.at(-1);
    if (previous && !kept.has(block) && !kept.has(previous[0])) previous.push(block);
    else groups.push([block]);
  }
  return groups;
}
