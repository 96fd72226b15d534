// The small pieces that the graph, the panel and the overview share.

import { h, percent, plural } from "./dom.js";
import { FIELDS, GLYPHS, valueSet } from "./mode.js";
import { addressOf, go } from "./route.js";

/** A real link, which can be copied or opened in a new tab. */
export function link(selector, changes, ...children) {
  const onclick = (event) => {
    event.stopPropagation();
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  };
  return h(selector, { href: addressOf(changes), draggable: "false", onclick }, children);
}

export function withTitle(element, title) {
  element.title = title;
  return element;
}

export function valueChip(value, text = value) {
  return h("span.chip", { class: [value] }, h("b", { "aria-hidden": "true" }, GLYPHS[value]), text);
}

export function partialBadge(partial) {
  return partial !== "none" && h("span.badge", { class: [partial] }, partial);
}

export function meter(...shares) {
  return h(
    "span.meter",
    {},
    shares.map((share) => h("i", { style: { width: `${share * 100}%` } })),
  );
}

export function shareOf(part, whole) {
  return whole > 0 ? percent(part / whole) : "";
}

/** A C++ name's qualified identifier, as in `_Z17integrate_surfaceILj511EE…`; other names as they are. */
export function shortName(name) {
  const prefix = /^_ZL?(N?)K?/.exec(name);
  if (!prefix) return name;
  const parts = [];
  let rest = name.slice(prefix[0].length);
  do {
    const digits = /^\d+/.exec(rest)?.[0];
    if (!digits) break;
    parts.push(rest.slice(digits.length, digits.length + Number(digits)));
    rest = rest.slice(digits.length + Number(digits));
  } while (prefix[1]);
  return parts.filter((part) => !/^_(INTERNAL|GLOBAL__N)_/.test(part)).join("::") || name;
}

/** The short name, and beside it the whole one, which tells template instances apart. */
export function functionName({ name }) {
  const short = shortName(name);
  return h("span.name", { title: name }, h("b", {}, short), short !== name && h("small", {}, name));
}

/** An op's source line number, if its note has one, and the text to show for it. */
export function opText(op) {
  const [, line, text] = /^(?:line (\d+): )?(.*)$/s.exec(op.note ?? "");
  if (text) return { line, text };
  if (op.callee) return { line, text: `call ${op.callee.name}` };
  if (op.clobber) return { line, text: "clobber" };
  const needs = FIELDS.filter((field) => valueSet(op.needs, field));
  return { line, text: needs.map((field) => `${field}=${valueSet(op.needs, field)}`).join(" ") || "op" };
}

/** The field that a write is there for. */
export function fieldOf(site) {
  return site.cause?.field ?? FIELDS.find((name) => site.mode[name]);
}

export function writeText(site, field) {
  const own = fieldOf(site);
  return own === field ? site.mode[own] : `${own}=${site.mode[own]}`;
}

/** A list that draws a page at a time, however long it is. */
export function pagedList(container, items, draw, pageSize) {
  let shown = 0;
  const more = h("button.more", { onclick: () => showPage(Math.max(pageSize, 100)) });
  function showPage(size) {
    more.before(...items.slice(shown, shown + size).map(draw));
    shown += size;
    more.textContent = `Show more (${plural(items.length - shown, "row")} left)`;
    if (shown >= items.length) more.remove();
  }
  container.append(more);
  showPage(pageSize);
  return container;
}
