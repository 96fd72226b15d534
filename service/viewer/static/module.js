// Unpacks what payload.py wrote. A function has `blocks` and `sites` only once it has been opened.

export class Module {
  #byName = new Map();

  constructor(payload) {
    Object.assign(this, payload);
    for (const fn of this.functions) {
      this.#byName.set(fn.name, fn);
      fn.callers = [];
      fn.callees = fn.callees.map((number) => this.functions[number]);
    }
    for (const fn of this.functions) for (const callee of fn.callees) callee.callers.push(fn);
  }

  named(name) {
    return this.#byName.get(name);
  }

  open(fn) {
    fn.opening ??= inflate(fn.packed).then((body) => unpack(fn, body, this.functions));
    return fn.opening;
  }
}

async function inflate(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

function unpack(fn, body, functions) {
  fn.blocks = body.blocks.map((row, number) => unpackBlock(row, fn, number, functions));
  fn.blocksById = new Map(fn.blocks.map((block) => [block.id, block]));
  for (const block of fn.blocks) {
    block.edges = block.edges.map(([target, share]) => ({ target: fn.blocks[target], share }));
    for (const { target } of block.edges) target.predecessors.push(block);
  }
  fn.returns = body.returns.map((number) => fn.blocks[number]);
  fn.sites = body.sites.map((site, number) => unpackSite(site, number, fn));
  for (const site of fn.sites) site.block[site.isPrologue ? "prologues" : "writes"].push(site);
  // The wave graph's links that are no plain edges, by target. Numbers past the blocks are its joints,
  // and the first of them is the function's return.
  fn.waveLinks = Map.groupBy(body.waveLinks, ([, target]) => target);
}

function unpackBlock(row, fn, number, functions) {
  const [id, ops, order, edges, runs, divergent, verdicts, before, after] = row;
  const block = { fn, number, id, order, edges, runs, divergent, verdicts, reach: { before, after } };
  block.ops = ops.map(([needs, note, callee, clobber], index) => {
    return { block, index, needs, note, callee: functions[callee], clobber };
  });
  return Object.assign(block, { predecessors: [], writes: [], prologues: [] });
}

/** A site is a write in a block, or a prologue before one. */
function unpackSite(site, number, fn) {
  return {
    ...site,
    number,
    isSite: true,
    isPrologue: site.before === null,
    block: fn.blocks[site.block],
    sources: new Set(site.sources.map((source) => fn.blocks[source])),
  };
}

export function prologueBetween(source, target) {
  return target.prologues.find((prologue) => prologue.sources.has(source));
}

export function hottestFirst(sites) {
  return sites.toSorted((a, b) => b.executed - a.executed);
}
