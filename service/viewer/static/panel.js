// The side panel: the selection first, then the function's writes, conflicts and calls.

import { drawLine } from "./cards.js";
import { amount, h, largest, percent, plural } from "./dom.js";
import { explainConflict, explainOp, explainSite, modeTable } from "./explain.js";
import { blocksInOrder } from "./fold.js";
import { FIELDS } from "./mode.js";
import { hottestFirst } from "./module.js";
import { NO_SELECTION, toBlock, toFunction, toSite } from "./route.js";
import { conflictBegins, replay } from "./values.js";
import {
  fieldOf,
  functionName,
  link,
  meter,
  opText,
  pagedList,
  partialBadge,
  valueChip,
  withTitle,
} from "./widgets.js";

const PAGE = 12;

export function drawSelection(context) {
  const { selection } = context;
  if (!selection) return null;
  const explain = selection.item ? (selection.item.isSite ? explainSite : explainOp) : explainBlock;
  return [
    withTitle(link("a.close", NO_SELECTION, "×"), "Clear the selection (Esc)"),
    explain(selection, context),
  ];
}

export function drawFunctionFacts({ fn, lens }) {
  const conflicts = conflictsIn(fn, lens);
  const hottest = largest(fn.sites, (site) => site.executed) || 1;
  const list = (title, items, draw) =>
    items.length > 0 &&
    h(
      "section",
      {},
      h("h3", {}, title, h("small", {}, items.length)),
      pagedList(h("div.list"), items, draw, PAGE),
    );
  const functionRow = (other) => link("a.row", toFunction(other), functionName(other));
  return [
    h(
      "section",
      {},
      h("p", {}, functionSummary(fn)),
      fn.kind === "kernel" && [h("h3", {}, "Starts in"), modeTable(fn.initial)],
    ),
    list("Writes, hottest first", hottestFirst(fn.sites), (site) => siteRow(site, hottest)),
    list(`Conflicts ${lens.view} the plan`, conflicts, (block) => blockRow(block, lens)),
    list("Calls", fn.callees, functionRow),
    list("Called by", fn.callers, functionRow),
  ];
}

/** The blocks where values meet, or where a requirement is not met. */
export function conflictsIn(fn, lens) {
  return blocksInOrder(fn).filter(
    (block) => conflictBegins(block, lens) || replay(block, lens).lines.some((line) => line.clashes),
  );
}

function functionSummary(fn) {
  if (fn.kind === "declaration") return "A declaration: its body is not in this module.";
  const writes = fn.writes ? `${plural(fn.writes, "write")}, executed ×${amount(fn.executed)}` : "no writes";
  return `${plural(fn.size, "block")} and ${writes}.${fn.exported ? " It may be called from outside the module." : ""}`;
}

function siteRow(site, hottest) {
  const field = fieldOf(site);
  const note = site.cause?.need.note;
  const row = link(
    "a.row",
    toSite(site),
    withTitle(valueChip(site.mode[field]), field),
    h("span.text", { title: note }, note ? opText({ note }).text : site.block.id),
    site.isPrologue && h("span.badge.detour", {}, "prologue"),
    site.cause?.divergence && h("span.badge.wave", {}, "wave"),
    h("span.runs", {}, `×${amount(site.executed)}`),
    meter(site.executed / hottest),
  );
  row.dataset.write = site.number;
  return row;
}

function blockRow(block, lens, share) {
  return link(
    "a.row",
    toBlock(block),
    valueChip(replay(block, lens).entry),
    h("span.text", {}, block.id),
    partialBadge(block.verdicts[lens.field].partial),
    h("span.runs", {}, share === undefined ? `×${amount(block.runs)}` : percent(share)),
  );
}

function explainBlock(selection, context) {
  const { block, conflict } = selection;
  const { lens, module } = context;
  const { lines } = replay(block, lens);
  const { partial, kernels } = block.verdicts[lens.field];
  const branch = block.edges.length > 1 ? ` Its branch is ${block.divergent ? "divergent" : "uniform"}.` : "";
  const reordered = lens.view === "after" && block.order ? " The plan reorders its ops." : "";
  const list = (title, selector, items, draw, size = PAGE) =>
    items.length > 0 && [h("h3", {}, title), pagedList(h(selector), items, draw, size)];
  return [
    h("h2", {}, conflict ? "Conflict in " : "Block ", h("code", {}, block.id)),
    conflict && explainConflict(selection, context),
    h("p", {}, `Expected to run ×${amount(block.runs)}.${branch}${reordered}`),
    partial === "must" &&
      h(
        "p",
        {},
        partialBadge(partial),
        ` It needs a write of ${lens.field}, in it or on the way to it, whatever mode the kernels start in.`,
      ),
    partial === "maybe" &&
      h(
        "p",
        {},
        partialBadge(partial),
        ` It needs no write of ${lens.field} if these kernels start in the value that it wants:`,
      ),
    partial === "maybe" &&
      pagedList(
        h("div.list"),
        kernels,
        (name) => link("a.row", toFunction(module.named(name)), functionName({ name })),
        PAGE,
      ),
    fieldTable(block, lens.view),
    list("Ops", "div.listing", lines, (line) => drawLine(line, context), 60),
    list("Successors", "div.list", block.edges, ({ target, share }) => blockRow(target, lens, share)),
    list("Predecessors", "div.list", block.predecessors, (source) => blockRow(source, lens)),
  ];
}

function fieldTable(block, view) {
  const row = (field) => {
    const { entry, exit } = replay(block, { field, view });
    const cells = [
      link("a", { field }, field),
      valueChip(entry),
      valueChip(exit),
      partialBadge(block.verdicts[field].partial),
    ];
    return h(
      "tr",
      {},
      cells.map((cell) => h("td", {}, cell)),
    );
  };
  return h(
    "table.fields",
    {},
    h(
      "tr",
      {},
      ["", "entry", "exit", ""].map((title) => h("th", {}, title)),
    ),
    FIELDS.map(row),
  );
}
