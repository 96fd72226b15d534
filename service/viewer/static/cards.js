// Draws a node of the scene as a card. Sizes come from the text, so no card is drawn to be measured.

import { amount, clamp, h, largest, plural, total } from "./dom.js";
import { isLoopHeader } from "./fold.js";
import { GLYPHS } from "./mode.js";
import { go, toBlock, toFunction, toOp, toPlace, toSite } from "./route.js";
import { gapText } from "./rows.js";
import { conflictBegins, replay } from "./values.js";
import { link, opText, partialBadge, shortName, valueChip, withTitle, writeText } from "./widgets.js";

// These match graph.css.
const HEAD_HEIGHT = 26;
const LINE_HEIGHT = 20;
const BORDERS = 2;
const CHARACTER_WIDTH = 7.25;
const MOST_CHARACTERS = 62;

export function measureCard(node, lens) {
  const size = (characters, lines) => ({
    width: Math.ceil((clamp(characters, 18, MOST_CHARACTERS) * CHARACTER_WIDTH) / 2) * 2,
    height: HEAD_HEIGHT + lines * LINE_HEIGHT + BORDERS,
  });
  if (node.kind === "prologue") return size(lineLength({ item: node.site }, lens), 1);
  if (node.kind === "fold") return size(Math.max(35, foldContents(node.blocks).length + 4), 1);
  const { block, rows } = node;
  const badge = block.verdicts[lens.field].partial === "none" ? 0 : 7;
  const head = block.id.length + amount(block.runs).length + badge + 17;
  const widest = Math.max(
    head,
    largest(rows, (row) => lineLength(row, lens)),
  );
  return size(widest, rows.length + Number(showsExit(node, lens)));
}

function lineLength({ item, gap, need }, { field }) {
  if (gap) return gapText(gap).length + 6;
  if (item.isSite)
    return (
      writeText(item, field).length + amount(item.executed).length + 17 + (item.cause?.divergence ? 6 : 0)
    );
  const { line, text } = opText(item);
  const shown = item.callee ? shortName(item.callee.name).length + 5 : text.length;
  return shown + (line ? line.length + 1 : 0) + (need ? need.length + 3 : 0) + 6;
}

/** The last line's colour already shows the exit value, unless a call or a gap changed it. */
function showsExit({ block, rows }, lens) {
  const { entry, exit } = replay(block, lens);
  return exit !== (rows.at(-1)?.value ?? entry);
}

/** `context` has the `lens`, the `selection`, its `marks`, the edges `onPath`, and `unfold`. */
export function drawCard(node, context) {
  const card = { block: blockCard, fold: foldCard, prologue: prologueCard }[node.kind](node, context);
  const { x, y, width, height } = node;
  Object.assign(card.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
  card.append(
    ...farLinks(node.incoming, "from", context),
    ...farLinks([...node.outgoing.values()], "to", context),
  );
  return card;
}

function blockCard(node, context) {
  const { block, rows } = node;
  const { lens, marks, selection } = context;
  const { entry, exit } = replay(block, lens);
  const { partial } = block.verdicts[lens.field];
  const classes = [
    conflictBegins(block, lens) && "meets",
    marks.blocks.has(block) && "on-path",
    selection?.block === block && !selection.item && "selected",
  ];
  const role = marks.roles.get(block);
  return h(
    "div.card.block",
    { class: classes, "data-block": block.id, onclick: () => go(toBlock(block)) },
    h(
      "div.head",
      {
        class: [entry, role !== "selected" && role],
        title: `${block.id}: ${lens.field} is ${entry} on entry`,
      },
      valueChip(entry),
      h("b.text", {}, block.id),
      partialBadge(partial),
      runsLabel(block.runs),
    ),
    rows.map((row) => drawLine(row, context)),
    showsExit(node, lens) && plainLine(exit, `leaves ${exit}`),
    block.divergent && h("i.diamond", { title: "Divergent branch: a wave may run both sides" }),
  );
}

function runsLabel(runs) {
  return h("span.runs", { title: `Expected to run ${amount(runs)} times` }, `×${amount(runs)}`);
}

function gutter(value) {
  return h("b.gutter", { "aria-hidden": "true" }, GLYPHS[value]);
}

function plainLine(value, text) {
  return h("div.line.plain", { class: [value] }, gutter(value), h("span.text", {}, text));
}

/** One row of a block, on its card or in the panel. */
export function drawLine(row, { lens, marks, selection }) {
  if (row.gap) return plainLine(row.value, gapText(row.gap));
  const { item, value } = row;
  const onclick = (event) => {
    event.stopPropagation();
    go(item.isSite ? toSite(item) : toOp(item));
  };
  const classes = [
    value,
    item.isSite ? "write" : "op",
    marks.roles.get(item),
    selection?.item === item && "selected",
  ];
  const line = h(
    "div.line",
    { class: classes, onclick },
    gutter(value),
    item.isSite ? writeCells(item, lens) : opCells(row),
  );
  if (item.isSite) line.dataset.write = item.number;
  return line;
}

function writeCells(site, { field }) {
  const title = Object.entries(site.mode).map((pair) => pair.join(" = "));
  return [
    h("span.text", { title: title.join("\n") }, h("b", {}, "WRITE "), writeText(site, field)),
    site.cause?.divergence && h("span.badge.wave", { title: "Only a diverged wave needs it" }, "wave"),
    runsLabel(site.executed),
  ];
}

function opCells({ item: op, need, clashes }) {
  const { line, text } = opText(op);
  const callee = op.callee && link("a", toFunction(op.callee), shortName(op.callee.name));
  return [
    line && h("span.number", {}, line),
    h("span.text", { title: op.note ?? text }, callee ? ["call ", callee] : text),
    need &&
      h("span.requires", { class: [clashes && "unmet"], title: `Needs ${need}` }, clashes && "✗ ", need),
  ];
}

function prologueCard({ site, block }, context) {
  const value = site.mode[context.lens.field] ?? replay(block, context.lens).entry;
  const isOnPath = context.selection?.item === site || context.marks.roles.has(site);
  return h(
    "div.card.prologue",
    { class: [isOnPath && "on-path"], onclick: () => go(toSite(site)) },
    h("div.head", {}, h("b.text", {}, "prologue")),
    drawLine({ item: site, value }, context),
  );
}

function foldCard(node, { lens, marks, unfold }) {
  const { blocks } = node;
  const values = [...new Set(blocks.map((block) => replay(block, lens).entry))];
  return h(
    "div.card.fold",
    { class: [blocks.some((block) => marks.blocks.has(block)) && "on-path"], onclick: () => unfold(node) },
    h(
      "button.head",
      { class: [values[0]], title: `Unfold ${blocks[0].id} and what follows` },
      values.map((value) => valueChip(value, values.length === 1 ? value : "")),
      h("b.text", {}, plural(blocks.length, "block")),
      partialBadge(strongestPartial(blocks, lens.field)),
      h("span.runs", {}, "+"),
    ),
    h("div.line.plain", {}, h("span.text", {}, foldContents(blocks))),
  );
}

function strongestPartial(blocks, field) {
  const isHeld = (partial) => blocks.some((block) => block.verdicts[field].partial === partial);
  return ["must", "maybe", "none"].find(isHeld);
}

function foldContents(blocks) {
  const counts = {
    write: total(blocks, (block) => block.writes.length + block.prologues.length),
    loop: blocks.filter(isLoopHeader).length,
    call: total(blocks, (block) => block.ops.filter((op) => op.callee).length),
    op: total(blocks, (block) => block.ops.length),
  };
  const parts = Object.entries(counts).filter(([, count]) => count);
  return parts.map(([noun, count]) => plural(count, noun)).join(" · ") || "no ops";
}

/** One link stands for all of a card's far edges; it leads along the selected path, or else the hottest. */
function farLinks(edges, end, { onPath }) {
  const far = edges.filter((edge) => edge.far);
  if (!far.length) return [];
  const edge = far.find((each) => onPath.has(each)) ?? far.reduce((a, b) => (b.runs > a.runs ? b : a));
  const { block } = edge[end];
  const text = `${end} ${block.id}${far.length > 1 ? ` +${far.length - 1}` : ""} ${edge.back === (end === "to") ? "↑" : "↓"}`;
  const tag = link(`a.far.${end}`, toPlace(block), text);
  tag.classList.toggle("hot", edge.hot);
  tag.classList.toggle("on-path", onPath.has(edge));
  return [withTitle(tag, plural(far.length, "long edge"))];
}

/** How far down its card an item's line is, or 0 if it has none. */
export function offsetOfItem(node, item) {
  const place = item && node.rows ? node.rows.findIndex((row) => row.item === item) : -1;
  return place < 0 ? 0 : HEAD_HEIGHT + place * LINE_HEIGHT;
}
