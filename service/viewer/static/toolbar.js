// The controls above the graph.

import { fill, h, plural } from "./dom.js";
import { SMALL_FUNCTION } from "./fold.js";
import { FIELDS } from "./mode.js";
import { go, toBlock, toOp } from "./route.js";
import { withTitle } from "./widgets.js";

export class Toolbar {
  #fields = FIELDS.map((field) => h("button", { "data-field": field, onclick: () => go({ field }) }));
  #views = [
    h("button", { onclick: () => go({ view: "before" }) }, "Before"),
    h("button", { onclick: () => go({ view: null }) }, "After"),
  ];
  #search = h("input", {
    type: "search",
    placeholder: "Block, line or text",
    "aria-label": "Find a block, a line number or an instruction",
    oninput: () => this.#search.removeAttribute("aria-invalid"),
    onkeydown: ({ key }) => key === "Enter" && this.#findNext(),
  });
  #context = null;

  constructor(switchFolding) {
    this.folding = withTitle(h("button", { onclick: switchFolding }, "Unfold all"), "Show every block (u)");
    this.element = h(
      "div.toolbar",
      {},
      h("div.segments", { role: "group", "aria-label": "Field" }, this.#fields),
      h(
        "div.segments",
        { role: "group", "aria-label": "Before or after the plan", title: "Before or after the plan (b)" },
        this.#views,
      ),
      this.folding,
      this.#search,
    );
  }

  show(context, isUnfolded) {
    const { fn, lens } = (this.#context = context);
    FIELDS.forEach((field, number) => {
      const writes = fn.sites.filter((site) => site.cause?.field === field).length;
      const button = fill(this.#fields[number], field, writes > 0 && h("small", {}, writes));
      button.title = `${plural(writes, "write")} for this field (${number + 1})`;
      button.ariaPressed = field === lens.field;
    });
    ["before", "after"].forEach((view, number) => (this.#views[number].ariaPressed = view === lens.view));
    this.folding.hidden = fn.blocks.length <= SMALL_FUNCTION;
    this.folding.ariaPressed = isUnfolded;
  }

  #findNext() {
    const { fn, selection } = this.#context;
    const matches = findInFunction(fn, this.#search.value.trim());
    const match = matches[(matches.indexOf(selection?.item ?? selection?.block) + 1) % matches.length];
    if (match) go(match.ops ? toBlock(match) : toOp(match));
    else this.#search.setAttribute("aria-invalid", "true");
  }
}

/** The block or the line with exactly that name, or else the blocks and ops that hold the text. */
function findInFunction(fn, text) {
  if (fn.blocksById.has(text)) return [fn.blocksById.get(text)];
  const ops = fn.blocks.flatMap((block) => block.ops);
  const onLine = ops.filter((op) => op.note?.startsWith(`line ${text}:`));
  const holds = (name) => text && name?.toLowerCase().includes(text.toLowerCase());
  if (onLine.length) return onLine;
  return [
    ...fn.blocks.filter((block) => holds(block.id)),
    ...ops.filter((op) => holds(op.note) || holds(op.callee?.name)),
  ];
}
