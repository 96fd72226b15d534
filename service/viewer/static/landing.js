// The service's front page: takes a dropped, chosen or pasted module, or an example, and has it planned.

import { fill, h } from "./dom.js";
import { link } from "./widgets.js";

const CONTENT_TYPES = { json: "application/json", ptx: "text/x-ptx", ll: "text/x-llvm" };

// Each option's first choice sends nothing, so that a JSON module's own options stand.
const OPTIONS = [
  ["objective", "Objective", { "": "default", speed: "speed", size: "size" }],
  ["target", "Target", { "": "default", gfx10: "gfx10", gfx9: "gfx9" }],
  ["uniform", "Branches", { "": "default", false: "may diverge", true: "all uniform" }],
  ["reorder_window", "Reordering", { "": "default", 0: "off" }],
];

export class Landing {
  #status = h("div.outcome", { role: "status" });
  #options = OPTIONS.map(([name, , choices]) =>
    h(
      "select",
      { name },
      Object.entries(choices)
        .sort(([a], [b]) => !!a - !!b)
        .map(([value, text]) => h("option", { value }, text)),
    ),
  );
  #request = null;

  /** `onUpload` gets what `plan` returns, for a module of the user's own. */
  constructor(examples, onUpload) {
    this.onUpload = onUpload;
    const picker = h("input", { type: "file", accept: ".json,.ptx,.ll", onchange: () => this.#pick(picker) });
    const text = h("textarea", {
      placeholder: "…or paste it here",
      "aria-label": "Module text",
      spellcheck: "false",
    });
    this.element = h(
      "main.landing",
      {},
      h("h1", {}, "Why is there a MODE write in my hot loop?"),
      h(
        "p",
        {},
        "See where denormal and rounding modes conflict, where the plan puts each write, and which instruction forces it.",
      ),
      h(
        "label.drop",
        {},
        h("b", {}, "Drop a .ptx, .ll or .json file"),
        h("span", {}, "or click to choose one"),
        picker,
      ),
      text,
      h(
        "div.options",
        {},
        this.#options.map((select, number) => h("label", {}, OPTIONS[number][1], select)),
        h("button.primary", { onclick: () => this.#upload("pasted module", text.value) }, "View"),
      ),
      this.#status,
      h("h2", {}, "Examples"),
      h(
        "div.examples",
        {},
        examples.map(({ name, about }) =>
          link("a.tile", { example: name }, h("code", {}, name), h("small", {}, about)),
        ),
      ),
    );
    this.#listen();
  }

  /** Resolves to the module's payload and its stand-alone page, or to null once the error is shown. */
  async plan(name, body) {
    this.#request?.abort();
    const { signal } = (this.#request = new AbortController());
    fill(this.#status, h("p", {}, `Planning ${name}…`));
    try {
      const query = new URLSearchParams({ title: name });
      for (const select of this.#options) if (select.value) query.set(select.name, select.value);
      const headers = { "Content-Type": CONTENT_TYPES[formatOf(name, body)] };
      const response = await fetch(`view?${query}`, { method: "POST", headers, body, signal });
      if (!response.ok) throw new Error(await problemIn(response));
      const page = await response.text();
      const data = new DOMParser().parseFromString(page, "text/html").getElementById("data").text;
      fill(this.#status);
      return { payload: JSON.parse(data).module, page };
    } catch (error) {
      if (!signal.aborted) fill(this.#status, h("p.error", { role: "alert" }, `${name}: ${error.message}`));
      return null;
    }
  }

  #listen() {
    addEventListener("dragover", (event) => {
      event.preventDefault();
      this.element.classList.add("dragging");
    });
    addEventListener("dragleave", () => this.element.classList.remove("dragging"));
    addEventListener("drop", (event) => {
      this.element.classList.remove("dragging");
      this.#takeFile(event, event.dataTransfer);
    });
    addEventListener("paste", (event) => {
      if (!this.element.isConnected || this.#takeFile(event, event.clipboardData)) return;
      if (!event.target.matches?.("textarea"))
        this.#upload("pasted module", event.clipboardData.getData("text"));
    });
  }

  #takeFile(event, { files: [file] }) {
    if (!file) return false;
    event.preventDefault();
    this.#upload(file.name, file);
    return true;
  }

  async #pick(picker) {
    if (picker.files.length) await this.#upload(picker.files[0].name, picker.files[0]);
    // Otherwise choosing the same file again, after mending it, would not count as a change.
    picker.value = "";
  }

  async #upload(name, body) {
    if (body === "") return void fill(this.#status, h("p.error", { role: "alert" }, "Paste a module first."));
    this.onUpload(null);
    this.onUpload(await this.plan(name, body));
  }
}

/** By the file's ending. Pasted text has none, but JSON opens with a brace and PTX names its version. */
function formatOf(name, body) {
  const ending = name.split(".").at(-1).toLowerCase();
  if (Object.hasOwn(CONTENT_TYPES, ending)) return ending;
  if (typeof body !== "string") throw new Error("the file's name must end in .ptx, .ll or .json");
  if (/^\s*\{/.test(body)) return "json";
  return /^\s*\.version\b/m.test(body) ? "ptx" : "ll";
}

async function problemIn(response) {
  const { detail } = await response.json().catch(() => ({}));
  if (!Array.isArray(detail))
    return detail ?? `the service answered ${response.status} ${response.statusText}`;
  return detail.map(({ loc, msg }) => [placeOf(loc), msg].filter(Boolean).join(": ")).join("\n");
}

function placeOf(loc) {
  const steps = loc[0] === "body" ? loc.slice(1) : loc;
  if (steps[0] === "line") return steps.join(" ");
  return steps
    .map((step, place) => (typeof step === "number" ? `[${step}]` : place ? `.${step}` : step))
    .join("");
}
