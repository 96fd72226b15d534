// The whole function as a strip beside the graph, with a tick at each write. Dragging on it scrolls.

import { clamp, h } from "./dom.js";
import { GLYPHS } from "./mode.js";
import { replay } from "./values.js";

const TICK_WIDTH = 9;

export class Minimap {
  #canvas = h("canvas");
  #window = h("i");
  #scene = null;
  // Hidden chips let the style sheet say what each colour is in the present theme.
  #swatches = new Map(Object.keys(GLYPHS).map((value) => [value, h("span.swatch", { class: [value] })]));

  constructor(camera) {
    this.camera = camera;
    const follow = (event) => this.#follow(event);
    this.element = h(
      "div.minimap",
      { "aria-hidden": "true", hidden: "", onpointerdown: follow, onpointermove: follow },
      this.#canvas,
      this.#window,
      [...this.#swatches.values()],
    );
  }

  draw(scene) {
    this.#scene = scene;
    const { clientWidth: width, clientHeight: height } = this.element;
    Object.assign(this.#canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = this.#canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const colours = new Map(
      [...this.#swatches].map(([value, swatch]) => [value, getComputedStyle(swatch).color]),
    );
    const ink = getComputedStyle(this.element).color;
    const { box, lens } = scene;
    const [across, down] = [(width - TICK_WIDTH - 6) / box.width, height / box.height];
    for (const node of scene.nodes) {
      const top = (node.y - box.y) * down;
      pen.fillStyle = colours.get(replay(node.block, lens).entry);
      pen.globalAlpha = 0.55;
      pen.fillRect(
        3 + (node.x - box.x) * across,
        top,
        Math.max(node.width * across, 1),
        Math.max(node.height * down, 1),
      );
      if (lens.view === "before" || !holdsWrite(node)) continue;
      pen.fillStyle = ink;
      pen.globalAlpha = 1;
      pen.fillRect(width - TICK_WIDTH, top, TICK_WIDTH, 2);
    }
    this.showWindow();
  }

  showWindow() {
    if (!this.#scene) return;
    const [{ box }, seen] = [this.#scene, this.camera.box];
    const [top, bottom] = [seen.y, seen.y + seen.height].map((y) => clamp((y - box.y) / box.height, 0, 1));
    Object.assign(this.#window.style, { top: `${top * 100}%`, height: `${(bottom - top) * 100}%` });
  }

  /** Goes to the card nearest the pointer, since a wide graph is mostly empty space. */
  #follow(event) {
    if (!(event.buttons & 1)) return;
    this.element.setPointerCapture(event.pointerId);
    const { box, nodes } = this.#scene;
    const strip = this.element.getBoundingClientRect();
    const x = box.x + ((event.clientX - strip.left) / strip.width) * box.width;
    const y = box.y + clamp((event.clientY - strip.top) / strip.height, 0, 1) * box.height;
    const distance = (node) => Math.abs(node.y - y) + Math.abs(node.x - x) / 10;
    const nearest = nodes.reduce((best, node) => (distance(node) < distance(best) ? node : best));
    this.camera.centre({ x: nearest.x + nearest.width / 2, y });
  }
}

function holdsWrite(node) {
  if (node.kind === "fold") return node.blocks.some((block) => block.writes.length + block.prologues.length);
  return node.kind === "prologue" || node.block.writes.length > 0;
}
