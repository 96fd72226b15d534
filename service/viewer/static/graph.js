// The canvas. Only the cards and wires near the screen are in the document, so its size hardly matters.

import { Camera } from "./camera.js";
import { drawCard, offsetOfItem } from "./cards.js";
import { h, svg } from "./dom.js";
import { boxAround } from "./layout.js";
import { Minimap } from "./minimap.js";
import { drawWaveStep, drawWire, routeWires } from "./wires.js";

const OVERSCAN = 200;
/** Below this scale text cannot be read, so it is not drawn. */
const DISTANT_SCALE = 0.3;
const MINIMAP_HEIGHT = 1400;

export class Graph {
  scene = null;
  #wires = svg("g");
  #pathWires = svg("g");
  #waves = svg("g");
  #cards = h("div");
  #world = h(
    "div.world",
    {},
    svg("svg", {}, this.#wires, this.#pathWires),
    this.#cards,
    svg("svg", {}, this.#waves),
  );
  #drawn = new Map();
  #context = null;

  constructor() {
    this.canvas = h(
      "div.canvas",
      { tabindex: 0, role: "group", "aria-label": "Control-flow graph" },
      this.#world,
    );
    this.camera = new Camera(this.canvas, () => this.#draw());
    this.minimap = new Minimap(this.camera);
    new ResizeObserver(() => this.repaint()).observe(this.canvas);
  }

  /** Shows a laid-out scene. The `anchor`, a block or a prologue, stays where it is on screen. */
  show(scene, context, anchor) {
    const shift = this.#shiftOf(scene, anchor);
    routeWires(scene);
    const steps = context.marks.steps;
    const onPath = new Set(
      steps.flatMap((step) => (step.wave ? [] : scene.edgesBetween(step.source, step.target))),
    );
    this.clear();
    this.scene = scene;
    this.#context = { ...context, onPath };
    for (const { source, target } of steps.filter((step) => step.wave)) {
      this.#waves.append(drawWaveStep(scene.nodeOf.get(source), scene.nodeOf.get(target)));
    }
    this.#world.classList.toggle("tracing", context.selection?.origins.length > 0);
    this.minimap.element.hidden = scene.box.height < MINIMAP_HEIGHT;
    this.camera.pan(shift.x * this.camera.scale, shift.y * this.camera.scale);
    this.repaint();
  }

  clear() {
    if (this.#cards.contains(document.activeElement)) this.canvas.focus();
    for (const layer of [this.#wires, this.#pathWires, this.#waves, this.#cards]) layer.replaceChildren();
    this.#drawn.clear();
    this.scene = null;
  }

  repaint() {
    if (!this.scene) return;
    this.minimap.draw(this.scene);
    this.#draw();
  }

  /** The card of a block or prologue; of a tall card, the part around one item. */
  boxOf(block, item) {
    const node = this.scene.nodeOf.get(item) ?? this.scene.nodeOf.get(block);
    const offset = node.height > this.canvas.clientHeight && offsetOfItem(node, item);
    return offset ? { ...boxAround([node]), y: node.y + offset, height: 1 } : boxAround([node]);
  }

  nodeNearCentre(nodes = this.scene.nodes) {
    const { x, y, width, height } = this.camera.box;
    const distance = (node) => Math.hypot(node.x + node.width / 2 - x - width / 2, node.y - y - height / 2);
    return nodes.length
      ? nodes.reduce((best, node) => (distance(node) < distance(best) ? node : best))
      : null;
  }

  isOnScreen(node) {
    return overlaps(node, this.camera.box, 0);
  }

  #shiftOf(scene, anchor) {
    if (this.scene?.fn !== scene.fn) return { x: 0, y: 0 };
    const isSteady = (key) => this.scene.nodeOf.has(key) && scene.nodeOf.has(key);
    const key =
      isSteady(anchor) && this.isOnScreen(this.scene.nodeOf.get(anchor))
        ? anchor
        : this.nodeNearCentre().block;
    const [old, fresh] = [this.scene, scene].map(({ nodeOf }) => nodeOf.get(key));
    return { x: old.x + old.width / 2 - fresh.x - fresh.width / 2, y: old.y - fresh.y };
  }

  #draw() {
    if (!this.scene) return;
    const { x, y, scale, box } = this.camera;
    this.#world.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px) scale(${scale})`;
    this.#world.classList.toggle("distant", scale < DISTANT_SCALE);
    for (const [thing, element] of this.#drawn) {
      if (overlaps(thing, box, OVERSCAN)) continue;
      element.remove();
      this.#drawn.delete(thing);
    }
    const isDue = (thing) => !thing.far && overlaps(thing, box, OVERSCAN) && !this.#drawn.has(thing);
    for (const node of this.scene.nodes.filter(isDue)) {
      this.#drawn.set(node, this.#cards.appendChild(drawCard(node, this.#context)));
    }
    for (const edge of this.scene.edges.filter(isDue)) {
      const onPath = this.#context.onPath.has(edge);
      const layer = onPath ? this.#pathWires : this.#wires;
      this.#drawn.set(edge, layer.appendChild(drawWire(edge, this.scene.rows, onPath)));
    }
    this.minimap.showWindow();
  }
}

function overlaps(a, b, margin) {
  const meets = (at, size) => a[at] < b[at] + b[size] + margin && b[at] < a[at] + a[size] + margin;
  return meets("y", "height") && meets("x", "width");
}
