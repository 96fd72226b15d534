// One function on screen: takes an address through selection, folding and layout to the graph and the panel.

import { fill, h, plural } from "./dom.js";
import { foldFunction, unfolded } from "./fold.js";
import { Graph } from "./graph.js";
import { boxAround, layOut } from "./layout.js";
import { drawLegend } from "./legend.js";
import { FIELDS } from "./mode.js";
import { hottestFirst } from "./module.js";
import { conflictsIn, drawFunctionFacts, drawSelection } from "./panel.js";
import { NO_SELECTION, OVERVIEW, currentRoute, go, toBlock, toFunction, toOp, toSite } from "./route.js";
import { Scene } from "./scene.js";
import { findSelection, marksIn } from "./selection.js";
import { Toolbar } from "./toolbar.js";
import { itemsOf } from "./values.js";

/** A click on a fold shows this many of its blocks, and folds the rest again. */
const UNFOLD_STEP = 40;

export class Workbench {
  graph = new Graph();
  #toolbar = new Toolbar(() => this.switchFolding());
  #legend = h("div.legend");
  #status = h("div.status", { role: "status" });
  #story = h("section.selection", { "aria-live": "polite" });
  #facts = h("div.facts");
  #panel = h("aside", {}, this.#story, this.#facts);
  /** Blocks that were unfolded or selected stay open, so that the graph does not shift under the user. */
  #revealed = new Map();
  #context = null;
  #route = {};
  #turn = 0;
  #clickedCard = false;

  constructor(module) {
    this.module = module;
    const { canvas, camera, minimap } = this.graph;
    const button = (text, title, onclick) => h("button", { title, "aria-label": title, onclick }, text);
    const zoom = h(
      "div.segments.zoom",
      {},
      button("−", "Zoom out", () => camera.zoom(0.8)),
      button("+", "Zoom in", () => camera.zoom(1.25)),
      button("Fit", "Fit the function", () => this.fit()),
    );
    const stage = h("div.stage", {}, canvas, minimap.element, zoom, this.#status);
    this.element = h("main.workbench", {}, this.#toolbar.element, stage, this.#legend, this.#panel);
    canvas.addEventListener(
      "click",
      ({ target }) => (this.#clickedCard = !!target.closest(".card") && !target.closest("a")),
      true,
    );
  }

  async show(fn, route) {
    const turn = ++this.#turn;
    const staysPut = this.#clickedCard || this.#changesOnlyLens(route);
    this.#clickedCard = false;
    this.element.ariaBusy = true;
    await this.module.open(fn);
    const lens = { field: this.#fieldFor(fn, route), view: route.view === "before" ? "before" : "after" };
    const selection = await findSelection(this.module, route, lens);
    if (!this.#isCurrent(turn)) return;
    const context = {
      module: this.module,
      fn,
      lens,
      selection,
      marks: marksIn(fn, selection),
      unfold: (node) => this.#unfold(node),
    };
    this.#showAround(context, route);
    const isNew = this.graph.scene?.fn !== fn;
    const place = fn.blocksById.get(route.at);
    this.#reveal([...context.marks.ends, ...(place ? [place] : [])]);
    const anchor = selection?.item?.isPrologue ? selection.item : selection?.block;
    if ((await this.#showGraph(anchor)) && (isNew || !staysPut)) this.#aim(place, isNew);
  }

  /** Opening and layout take time, in which the user may have gone elsewhere. */
  #isCurrent(turn) {
    return turn === this.#turn && this.element.isConnected;
  }

  /** The field stays as it is until the address names another, or another function comes on screen. */
  #fieldFor(fn, route) {
    if (FIELDS.includes(route.field)) return route.field;
    const site = route.in === undefined && fn.sites[Number(route.write)];
    return site?.cause?.field ?? (this.module.named(route.in) ?? fn).field;
  }

  #changesOnlyLens(route) {
    const differs = (key) => route[key] !== this.#route[key];
    return !["fn", ...Object.keys(NO_SELECTION)].some(differs) && ["field", "view", "unfold"].some(differs);
  }

  #showAround(context, route) {
    const [old, { fn, lens, selection }] = [this.#context, context];
    const isNewStory = old?.selection?.item !== selection?.item || old?.selection?.block !== selection?.block;
    this.#context = context;
    this.#route = route;
    this.#toolbar.show(context, route.unfold === "all");
    fill(this.#legend, drawLegend(lens));
    fill(this.#story, drawSelection(context));
    if (old?.fn !== fn || old.lens.field !== lens.field || old.lens.view !== lens.view) {
      fill(this.#facts, drawFunctionFacts(context));
    }
    for (const row of this.#facts.querySelectorAll("[data-write]")) {
      row.ariaCurrent = fn.sites[row.dataset.write] === selection?.item;
    }
    if (isNewStory || old?.fn !== fn) this.#panel.scrollTop = 0;
  }

  #reveal(blocks) {
    const { fn } = this.#context;
    if (!this.#revealed.has(fn)) this.#revealed.set(fn, new Set());
    for (const block of blocks) this.#revealed.get(fn).add(block);
  }

  /** Resolves to whether a graph was shown. */
  async #showGraph(anchor) {
    const context = this.#context;
    const { fn, lens, marks } = context;
    if (this.graph.scene?.fn !== fn) this.graph.clear();
    if (fn.kind === "declaration") return this.#finish("A declaration has no blocks to show.", false);
    const groups =
      this.#route.unfold === "all" ? unfolded(fn) : foldFunction(fn, lens.field, this.#revealed.get(fn));
    const scene = new Scene(fn, groups, lens, marks);
    this.element.ariaBusy = true;
    this.#status.textContent = `Laying out ${plural(scene.nodes.length, "card")}…`;
    const turn = ++this.#turn;
    if (!(await layOut(scene, () => this.#isCurrent(turn)))) return false;
    this.graph.show(scene, context, anchor);
    return this.#finish("", true);
  }

  #finish(status, outcome) {
    this.#status.textContent = status;
    this.element.ariaBusy = false;
    return outcome;
  }

  /** Shows as much as can be read: the function, or the selection's paths, or its ends, or the selection. */
  #aim(place, isNew) {
    const { fn, selection, marks } = this.#context;
    const { graph } = this;
    const around = (blocks) => boxAround([...blocks].map((block) => graph.boxOf(block)));
    const boxes = isNew ? [graph.scene.box] : [];
    if (place) {
      boxes.push(graph.boxOf(place));
    } else if (selection?.block.fn === fn) {
      const own = graph.boxOf(selection.block, selection.item);
      boxes.push(boxAround([own, around(marks.blocks)]), boxAround([own, around(marks.ends)]), own);
    } else if (isNew) {
      const [site] = hottestFirst(fn.sites);
      boxes.push(graph.boxOf(site?.block ?? fn.blocks[0], site));
    }
    if (isNew) graph.camera.frame(boxes);
    else if (boxes.length) graph.camera.reveal(boxes);
  }

  #unfold(node) {
    this.#clickedCard = false;
    this.#reveal(node.blocks.slice(0, UNFOLD_STEP));
    this.#showGraph(node.block);
  }

  unfoldNearest() {
    const fold =
      this.graph.scene &&
      this.graph.nodeNearCentre(this.graph.scene.nodes.filter((node) => node.kind === "fold"));
    if (fold) this.#unfold(fold);
  }

  switchFolding() {
    this.#revealed.delete(this.#context.fn);
    go({ unfold: currentRoute().unfold === "all" ? null : "all" });
  }

  switchView() {
    go({ view: currentRoute().view === "before" ? null : "before" });
  }

  fit() {
    if (this.graph.scene) this.graph.camera.fit(this.graph.scene.box);
  }

  escape() {
    go(this.#context.selection ? NO_SELECTION : OVERVIEW);
  }

  followCall() {
    const { item, block } = this.#context.selection ?? {};
    const callee = item?.callee ?? block?.ops.find((op) => op.callee)?.callee;
    if (callee) go(toFunction(callee));
  }

  stepWrite(direction) {
    const { fn, selection } = this.#context;
    stepThrough(hottestFirst(fn.sites), selection?.item, direction, toSite);
  }

  stepConflict(direction) {
    const { fn, lens, selection } = this.#context;
    stepThrough(conflictsIn(fn, lens), selection?.block, direction, toBlock);
  }

  stepBlock(direction) {
    const blocks = this.graph.scene?.nodes.filter((node) => node.kind === "block").map((node) => node.block);
    stepThrough(blocks ?? [], this.#context.selection?.block, direction, toBlock);
  }

  stepLine(direction) {
    const { lens, selection } = this.#context;
    const toItem = (item) => ({ ...(item.isSite ? toSite(item) : toOp(item)), field: lens.field });
    if (selection) stepThrough(itemsOf(selection.block, lens.view), selection.item, direction, toItem);
  }
}

function stepThrough(list, current, direction, toRoute) {
  const place = list.indexOf(current);
  if (list.length)
    go(toRoute(list.at(place < 0 ? Math.min(direction, 0) : (place + direction) % list.length)));
}
