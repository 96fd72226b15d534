// The key to the graph's colours and marks.

import { h } from "./dom.js";
import { valuesOf } from "./mode.js";
import { partialBadge, valueChip } from "./widgets.js";

const MEANINGS = {
  conflict: "The value depends on the path taken",
  unknown: "After a clobber, an opaque call, or an entry from outside the module",
  free: "Still the kernel's start value, which the planner may choose",
};

export function drawLegend({ field, view }) {
  const values = [...valuesOf(field), "conflict", "unknown", ...(view === "before" ? ["free"] : [])];
  const key = (title, ...children) => h("span.key", { title }, children);
  return [
    values.map((value) => key(MEANINGS[value] ?? `${field} is ${value}`, valueChip(value))),
    h("span.rule"),
    view === "after"
      ? key("A MODE write that the plan inserts", h("span.badge.written", {}, "write"))
      : key("Another value can reach this requirement", h("span.requires.unmet", {}, "✗"), "unmet"),
    view === "after" &&
      key("A new block on an edge, to hold a write", h("span.badge.detour", {}, "prologue")),
    key("Needs a write, whatever mode the kernels start in", partialBadge("must")),
    key("Needs a write only if some kernel starts in another mode", partialBadge("maybe")),
    h("span.rule"),
    key("A wave may run both sides of this branch", h("i.diamond"), "divergent"),
    key("Thicker edges run more often; hot ones are the busiest loops", h("i.stroke.hot"), "hot"),
    key("The path between the clashing requirements", h("i.stroke.on-path"), "path"),
    key("A step that only a diverged wave takes", h("i.stroke.on-path.wave"), "wave step"),
  ];
}
