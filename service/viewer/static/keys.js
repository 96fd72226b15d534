// The keyboard. One table drives both the keys and the help that lists them.

import { h } from "./dom.js";
import { FIELDS } from "./mode.js";
import { OVERVIEW, go } from "./route.js";

const PAN_STEP = 80;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

// Each action gets the workbench and the key's place in its list.
const GRAPH_KEYS = [
  [["n", "p"], "Next or previous write, hottest first", (bench, key) => bench.stepWrite(key ? -1 : 1)],
  [["c", "C"], "Next or previous conflict", (bench, key) => bench.stepConflict(key ? -1 : 1)],
  [["j", "k"], "Next or previous block", (bench, key) => bench.stepBlock(key ? -1 : 1)],
  [["J", "K"], "Next or previous line of the block", (bench, key) => bench.stepLine(key ? -1 : 1)],
  [["g"], "Go to the selected callee", (bench) => bench.followCall()],
  [["b"], "Before or after the plan", (bench) => bench.switchView()],
  [["1", "2", "3", "4"], "Colour by a field", (_, key) => go({ field: FIELDS[key] })],
  [["e"], "Unfold the fold nearest the centre", (bench) => bench.unfoldNearest()],
  [["u"], "Unfold or fold everything", (bench) => bench.switchFolding()],
  [["+", "=", "-"], "Zoom", ({ graph }, key) => graph.camera.zoom(key < 2 ? 1.25 : 0.8)],
  [["0"], "Fit the function", (bench) => bench.fit()],
  [["Escape"], "Clear the selection, then go to the overview", (bench) => bench.escape()],
  [["o"], "Overview", () => go(OVERVIEW)],
];

/** `app` says which `workbench` is on screen, if any, and does what works on every screen. */
export function listenToKeys(app) {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    if (event.target.matches("input, textarea, select")) {
      if (event.key === "Escape") event.target.blur();
      return;
    }
    const action = generalAction(event.key, app) ?? (app.workbench && graphAction(event, app.workbench));
    if (!action) return;
    event.preventDefault();
    action();
  });
}

function generalAction(key, app) {
  if (key === "/") return () => document.querySelector("input[type=search]")?.focus();
  if (key === "t") return () => app.switchTheme();
  return key === "?" ? showHelp : null;
}

function graphAction({ key, target }, bench) {
  // In the panel, the arrows scroll it.
  if (key in ARROWS && !target.closest("aside")) {
    return () => bench.graph.camera.pan(...ARROWS[key].map((sign) => sign * PAN_STEP));
  }
  const [keys, , action] = GRAPH_KEYS.find(([each]) => each.includes(key)) ?? [];
  return action && (() => action(bench, keys.indexOf(key)));
}

export function showHelp() {
  const rows = [
    ...GRAPH_KEYS,
    [["←", "↑", "↓", "→"], "Pan; so do dragging and the wheel. Ctrl and the wheel zooms"],
    [["/"], "Search"],
    [["t"], "Light or dark"],
  ];
  const dialog = h(
    "dialog",
    { "aria-label": "Keys", onclick: () => dialog.close(), onclose: () => dialog.remove() },
    h("h2", {}, "Keys"),
    h(
      "dl",
      {},
      rows.map(([keys, meaning]) => [
        h(
          "dt",
          {},
          keys.map((key) => h("kbd", {}, key)),
        ),
        h("dd", {}, meaning),
      ]),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}
