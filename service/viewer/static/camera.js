// Pan and zoom. A point of the graph appears on screen at `point * scale + offset`.

import { clamp } from "./dom.js";

const SCALES = { least: 0.1, most: 2.5, readable: 0.65 };
const MARGIN = 40;
const DRAG_THRESHOLD = 4;
const WHEEL_LINE = 20;

export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  #pointers = new Map();
  #travelled = 0;

  constructor(element, onMove) {
    Object.assign(this, { element, onMove });
    element.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    element.addEventListener("pointerdown", (event) => this.#press(event));
    element.addEventListener("pointermove", (event) => this.#drag(event));
    for (const type of ["pointerup", "pointercancel", "pointerleave"]) {
      element.addEventListener(type, (event) => this.#pointers.delete(event.pointerId));
    }
    element.addEventListener("click", (event) => this.#ignoreAfterDrag(event), { capture: true });
  }

  /** The part of the graph that is on screen. */
  get box() {
    const { x, y, scale, element } = this;
    return {
      x: -x / scale,
      y: -y / scale,
      width: element.clientWidth / scale,
      height: element.clientHeight / scale,
    };
  }

  pan(dx, dy) {
    this.x += dx;
    this.y += dy;
    this.onMove();
  }

  zoom(factor, x = this.element.clientWidth / 2, y = this.element.clientHeight / 2) {
    const ratio = clamp(this.scale * factor, SCALES.least, SCALES.most) / this.scale;
    this.scale *= ratio;
    this.pan((this.x - x) * (ratio - 1), (this.y - y) * (ratio - 1));
  }

  centre({ x, y, width = 0, height = 0 }, scale = this.scale) {
    this.scale = scale;
    this.x = this.element.clientWidth / 2 - (x + width / 2) * scale;
    this.y = this.element.clientHeight / 2 - (y + height / 2) * scale;
    this.onMove();
  }

  /** Shows the whole box; one too tall for that is shown around the present height. */
  fit(box) {
    const scale = this.#scaleFor(box);
    if (scale >= SCALES.least) return this.centre(box, scale);
    const { y, height } = this.box;
    this.centre({ ...box, y, height }, SCALES.least);
  }

  /** Shows the first of the boxes that fits at a readable size, or else the last. */
  frame(boxes) {
    const box = this.#firstReadable(boxes);
    this.centre(box, Math.max(this.#scaleFor(box), SCALES.readable));
    // The graph starts at zero. Space above it is wasted if there is more to see below.
    if (box !== boxes[0]) this.pan(0, Math.min(0, MARGIN - this.y));
  }

  /** As `frame`, but stays put if that box is in plain sight already. */
  reveal(boxes) {
    const box = this.#firstReadable(boxes);
    const seen = this.box;
    const isInside = (at, size) => box[at] >= seen[at] && box[at] + box[size] <= seen[at] + seen[size];
    if (this.scale < SCALES.readable || !isInside("x", "width") || !isInside("y", "height"))
      this.frame([box]);
  }

  #firstReadable(boxes) {
    return boxes.find((each) => this.#scaleFor(each) >= SCALES.readable) ?? boxes.at(-1);
  }

  #scaleFor({ width, height }) {
    const { clientWidth, clientHeight } = this.element;
    return Math.min(1, (clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height);
  }

  #wheel(event) {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE;
    const [dx, dy] = [event.deltaX * unit, event.deltaY * unit];
    // A trackpad's pinch arrives as a wheel with Ctrl held.
    if (event.ctrlKey || event.metaKey)
      this.zoom(Math.exp(-clamp(dy, -25, 25) / 100), ...this.#within(event));
    else this.pan(-dx, -dy);
  }

  #press(event) {
    if (event.button !== 0) return;
    this.#pointers.set(event.pointerId, this.#within(event));
    this.#travelled = 0;
  }

  #drag(event) {
    const last = this.#pointers.get(event.pointerId);
    if (!last) return;
    const now = this.#within(event);
    const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    const otherFinger = [...this.#pointers.values()].find((point) => point !== last);
    this.#pointers.set(event.pointerId, now);
    this.#travelled += distance(now, last);
    if (this.#travelled > DRAG_THRESHOLD) this.element.setPointerCapture(event.pointerId);
    if (otherFinger)
      this.zoom(distance(now, otherFinger) / (distance(last, otherFinger) || 1), ...otherFinger);
    else this.pan(now[0] - last[0], now[1] - last[1]);
  }

  #ignoreAfterDrag(event) {
    if (this.#travelled > DRAG_THRESHOLD && event.detail > 0) event.stopPropagation();
  }

  #within({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }
}
