// The first screen: the totals, the functions by executed writes, and the instructions behind the writes.

import { amount, fill, h, largest, plural, total } from "./dom.js";
import { NO_SELECTION, addressOf, toFunction } from "./route.js";
import { functionName, link, meter, pagedList, shareOf, shortName, valueChip } from "./widgets.js";

const FUNCTION_PAGE = 50;
const CULPRIT_PAGE = 15;

export function drawOverview(module, route) {
  return h(
    "main.overview",
    {},
    totals(module),
    h("div.columns", {}, functionRanking(module, route.q ?? ""), culpritRanking(module)),
  );
}

function totals({ cost, optimal, options, functions }) {
  const defined = functions.filter((fn) => fn.kind !== "declaration");
  const kernels = defined.filter((fn) => fn.kind === "kernel").length;
  const tile = (figure, title, detail) =>
    h("div.tile", {}, h("b", {}, figure), h("span", {}, title), h("small", {}, detail));
  const settings = [
    options.objective ?? "speed",
    options.target ?? "gfx10",
    options.uniform && "uniform branches",
  ];
  return h(
    "div.totals",
    {},
    tile(amount(cost.executed), "executed writes", "expected, by the branch weights"),
    tile(
      cost.writes.toLocaleString("en"),
      "writes in the code",
      `with ${plural(cost.prologues, "prologue block")}`,
    ),
    tile(
      `${defined.filter((fn) => fn.writes).length} of ${defined.length.toLocaleString("en")}`,
      "functions have writes",
      `${plural(kernels, "kernel")}, ${plural(
        total(defined, (fn) => fn.size),
        "block",
      )}`,
    ),
    tile(
      optimal ? "Optimal" : "Time ran out",
      optimal ? "the search finished" : "a cheaper plan may exist",
      settings.filter(Boolean).join(" · "),
    ),
  );
}

function functionRanking(module, query) {
  const ranked = module.functions
    .filter((fn) => fn.kind !== "declaration")
    .sort((a, b) => b.executed - a.executed || b.writes - a.writes || b.size - a.size);
  const results = h("div.results");
  const search = h("input", {
    type: "search",
    value: query,
    placeholder: "Search functions  ( / )",
    "aria-label": "Search functions",
    oninput: () => {
      history.replaceState(null, "", addressOf({ q: search.value || null }));
      showMatches();
    },
    onkeydown: ({ key }) => key === "Enter" && results.querySelector("a")?.click(),
  });
  function showMatches() {
    const words = search.value.toLowerCase().split(/\s+/);
    const matches = ranked.filter((fn) =>
      words.every((word) => `${fn.name} ${shortName(fn.name)}`.toLowerCase().includes(word)),
    );
    const rows = pagedList(
      h("div.list"),
      matches,
      (fn) => functionRow(fn, ranked[0].executed || 1),
      FUNCTION_PAGE,
    );
    fill(results, matches.length ? rows : h("p.empty", {}, "No function matches."));
  }
  showMatches();
  return h(
    "section.functions",
    {},
    h("header", {}, h("h2", {}, "Functions"), search),
    columnTitles("function", "blocks", "writes", "executed"),
    results,
  );
}

function columnTitles(first, ...figures) {
  return h(
    "div.row.titles",
    {},
    h("span.text", {}, first),
    figures.map((title) => h("span.figure", {}, title)),
    h("span.meter"),
  );
}

function functionRow(fn, most) {
  return link(
    "a.row",
    { ...toFunction(fn), field: null },
    h("span.text", {}, fn.kind === "kernel" && h("span.badge.kernel", {}, "kernel"), functionName(fn)),
    h("span.figure", {}, fn.size.toLocaleString("en")),
    h("span.figure", {}, fn.writes.toLocaleString("en")),
    h("b.figure", {}, amount(fn.executed)),
    meter(fn.executed / most),
  );
}

function culpritRanking(module) {
  const { culprits } = module;
  const most = largest(culprits, (culprit) => culprit.executed) || 1;
  const swatch = (kind, text) => h("span.key", {}, h("i.sample", { class: [kind] }), text);
  return h(
    "section.culprits",
    {},
    h(
      "header",
      {},
      h("h2", {}, "Instructions that cause writes"),
      swatch("served", "needs the write"),
      swatch("undone", "left the wrong value"),
    ),
    culprits.length
      ? [
          columnTitles("instruction", "writes", "executed"),
          pagedList(h("div.list"), culprits, (culprit) => culpritRow(culprit, most, module), CULPRIT_PAGE),
        ]
      : h("p.empty", {}, "None: the kernels' start modes meet every requirement."),
  );
}

function culpritRow(culprit, most, module) {
  const { label, field, value, writes, executed, served, places } = culprit;
  return h(
    "details",
    {},
    h(
      "summary.row",
      { title: `Has a part in ${shareOf(executed, module.cost.executed) || "none"} of the executed writes` },
      h("span.text", {}, h("code", {}, label), h("small", {}, field)),
      valueChip(value ?? "unknown"),
      h("span.figure", {}, writes.toLocaleString("en")),
      h("b.figure", {}, amount(executed)),
      meter(served / most, (executed - served) / most),
    ),
    places.map((place) => placeRow(place, field, module.functions[place.function])),
  );
}

function placeRow({ site, text, executed, served }, field, fn) {
  return link(
    "a.row.place",
    { ...NO_SELECTION, fn: fn.name, write: site, field, view: null },
    h("i.sample", { class: [served ? "served" : "undone"] }),
    h(
      "span.text",
      { title: `${text}\nThe write is in ${fn.name}` },
      h("code", {}, text),
      h("small", {}, shortName(fn.name)),
    ),
    h("span.figure", {}, amount(executed)),
  );
}
