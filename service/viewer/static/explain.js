// Tells a selection's story in the panel: which values meet, where each comes from, and by what path.

import { amount, h, percent, plural } from "./dom.js";
import { loopDepth } from "./fold.js";
import { toPlace, toSite } from "./route.js";
import { link, opText, pagedList, shortName, valueChip, withTitle } from "./widgets.js";

const SHORT_PATH = 8;

export function explainSite(selection, { fn, module }) {
  const { item: site, block, need } = selection;
  const depth = site.isPrologue ? 0 : loopDepth(block);
  const where = site.isPrologue
    ? [`On ${plural(site.sources.size, "edge")} into `, placeLink(block, fn)]
    : ["In ", placeLink(block, fn), depth > 0 && `, at loop depth ${depth}`];
  const share = site.executed / module.cost.executed;
  return [
    h("h2", {}, site.isPrologue ? "Why this prologue?" : "Why this write?"),
    h(
      "p",
      {},
      where,
      ". Executed ",
      h("b", {}, `×${amount(site.executed)}`),
      share > 0 && `, ${percent(share)} of the module's total`,
      ".",
    ),
    modeTable(site.mode),
    need
      ? [h("h3", {}, "The clash in ", h("code", {}, site.cause.field)), story(selection, fn)]
      : h("p", {}, "The plan names no requirement that this write serves."),
  ];
}

export function explainOp(selection, { fn, lens }) {
  const { item: op, block, arriving, need, clashes } = selection;
  const verdict = clashes
    ? "Another value can reach this op."
    : need
      ? "Its requirement is met."
      : "This op does not care.";
  return [
    h("h2", {}, clashes ? "Unmet requirement" : "Instruction"),
    !need && sourceLine(op),
    h(
      "p",
      {},
      "In ",
      placeLink(block, fn),
      ", ",
      h("code", {}, lens.field),
      " arrives as ",
      valueChip(arriving),
      ". ",
      verdict,
    ),
    story(selection, fn),
  ];
}

const CONFLICTS = {
  unmet: " may hold the wrong value for an op in this block.",
  entry: " has no single value on entry.",
  exit: " has no single value after a call.",
};

export function explainConflict(selection, { fn, lens }) {
  const harmless = " The plan leaves it so, since nothing relies on it before the next write.";
  return [
    h("p", {}, h("code", {}, lens.field), CONFLICTS[selection.conflict], lens.view === "after" && harmless),
    story(selection, fn),
  ];
}

export function modeTable(mode) {
  const cells = Object.entries(mode).filter(([, value]) => value);
  return h(
    "dl.modes",
    {},
    cells.map(([field, value]) => [h("dt", {}, field), h("dd", {}, valueChip(value))]),
  );
}

const DIVERGENCE =
  "No single thread meets this clash. But MODE belongs to the wave, and a diverged wave runs both sides " +
  "of a branch, one after the other.";

function story({ origins, need, divergence }, fn) {
  return [
    divergence &&
      h("p.divergence", {}, h("b", {}, h("i.diamond"), "Only because of divergence. "), DIVERGENCE),
    h(
      "div.story",
      {},
      origins.map((origin, place) => [
        place > 0 && h("div.or", {}, "or"),
        demandBox(origin, origin.role, fn),
        pathList(origin.path, fn),
      ]),
      need && demandBox(need, "need", fn),
    ),
  ];
}

function demandBox(demand, role, fn) {
  const { item, block } = demand;
  return h(
    "div.demand",
    { class: [role] },
    h("div.says", {}, demandPhrase(demand, role), " ", !isSideEffect(demand) && valueChip(demand.value)),
    item && !item.isSite && sourceLine(item),
    h(
      "div.where",
      {},
      "in ",
      placeLink(block, fn),
      item?.isSite && [" · ", link("a", toSite(item), "why this write?")],
    ),
  );
}

/** An op that needs only the other field of the pair. */
function isSideEffect({ kind, value }) {
  return kind === "need" && value === "unknown";
}

function demandPhrase({ kind, value, item }, role) {
  if (isSideEffect({ kind, value })) return "The write for this sets the whole pair, leaving another value";
  if (kind === "need") return role === "need" ? "This needs" : "This runs under";
  if (kind === "convention") return `The calling convention ${role === "need" ? "needs" : "leaves"}`;
  if (kind === "initial") return value === "free" ? "The kernel's start value is" : "The kernel starts in";
  if (kind === "entry") return "A caller outside the module leaves it";
  if (kind === "write") return `A ${item.isPrologue ? "prologue" : "write"} sets`;
  return item?.callee ? "This call leaves it" : "This leaves it";
}

function sourceLine(op) {
  const { line, text } = opText(op);
  // Otherwise it would be a riddle why `div.rn.ftz` needs preserve.
  const steps = line ? op.block.ops.filter(({ note }) => note === op.note) : [];
  return [
    h("pre.source", {}, line && h("span.number", {}, `line ${line}`), text),
    steps.length > 1 &&
      h("div.where", {}, `step ${steps.indexOf(op) + 1} of the ${steps.length} that it is lowered to`),
  ];
}

function placeLink(block, fn) {
  const prefix = block.fn === fn ? "" : `${shortName(block.fn.name)} › `;
  return withTitle(link("a.place", toPlace(block), prefix, block.id), `${block.fn.name} › ${block.id}`);
}

function pathList(path, fn) {
  if (path.length < 2) return h("div.path", {}, "in the same block");
  const steps = path.map((step, place) => ({ ...step, previous: path[place - 1]?.block }));
  const list = pagedList(h("div.steps"), steps, (step) => pathStep(step, fn), 40);
  if (path.length <= SHORT_PATH) return h("div.path", {}, list);
  const crosses = path.some(({ block }) => block.fn !== path[0].block.fn);
  const summary = `along ${plural(path.length, "block")}${crosses ? ", across calls" : ""}`;
  return h("details.path", {}, h("summary", {}, summary), list);
}

function pathStep({ block, previous, wave }, fn) {
  const crosses = previous && previous.fn !== block.fn;
  const isCall = crosses && block.number === 0 && previous.ops.some((op) => op.callee === block.fn);
  const how = wave ? "wave step to" : crosses ? (isCall ? "call" : "return to") : null;
  return h("span.step", { class: [wave && "wave"] }, how && h("em", {}, how, " "), placeLink(block, fn));
}
