// Starts the page, and shows the screen that the address names.

import { fill, h } from "./dom.js";
import { listenToKeys, showHelp } from "./keys.js";
import { Landing } from "./landing.js";
import { Module } from "./module.js";
import { drawOverview } from "./overview.js";
import { OVERVIEW, currentRoute } from "./route.js";
import { functionName, link } from "./widgets.js";
import { Workbench } from "./workbench.js";

class App {
  #crumbs = h("nav");
  #save = h("a.button", { hidden: "", title: "Download this module's viewer as one file" }, "Save page");
  #screen = h("div.screen");
  #module = null;
  #workbench = null;
  #landing = null;
  /** What the service last planned: an example's name, or null for the user's own module. */
  #example = null;

  constructor({ module, examples }) {
    this.examples = examples;
    if (module) this.#load(module);
    else this.#landing = new Landing(examples, (planned) => this.#showUpload(planned));
    const button = (text, title, onclick) => h("button", { title, onclick }, text);
    const actions = [
      button("Theme", "Light or dark (t)", () => this.switchTheme()),
      button("Keys", "Keyboard help (?)", showHelp),
    ];
    document.body.prepend(h("header.top", {}, this.#crumbs, this.#save, actions), this.#screen);
    addEventListener("hashchange", () => this.show());
    addEventListener("unhandledrejection", ({ reason }) =>
      this.#present(h("p.error", { role: "alert" }, `${reason}`)),
    );
    listenToKeys(this);
  }

  /** The workbench, while it has a function on screen. */
  get workbench() {
    return this.#workbench?.element.isConnected ? this.#workbench : null;
  }

  async show() {
    if (this.#landing && !(await this.#hasModule())) {
      this.#showCrumbs();
      return this.#present(this.#landing.element);
    }
    const route = currentRoute();
    const fn = this.#module.named(route.fn);
    this.#showCrumbs(this.#module, fn);
    if (!fn) return this.#present(drawOverview(this.#module, route));
    this.#present(this.#workbench.element);
    await this.#workbench.show(fn, route);
  }

  switchTheme() {
    const { style } = document.documentElement;
    const isDark = style.colorScheme
      ? style.colorScheme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = isDark ? "light" : "dark";
    this.workbench?.graph.repaint();
  }

  /** On the service's page: whether the address names a module that we have, or can get. */
  async #hasModule() {
    const route = currentRoute();
    const example = this.examples.find(({ name }) => name === route.example);
    if (!example) return "upload" in route && this.#module !== null && this.#example === null;
    if (example.name !== this.#example) {
      const planned = await this.#landing.plan(example.name, example.text);
      if (!planned) return false;
      this.#loadPlanned(planned, example.name);
    }
    return true;
  }

  /** Null, while a module is being planned or after it failed, shows the front page with its status. */
  #showUpload(planned) {
    if (planned) this.#loadPlanned(planned, null);
    if (planned || location.hash) history.pushState(null, "", planned ? "#upload=1" : "#");
    this.show();
  }

  #loadPlanned({ payload, page }, example) {
    this.#load(payload);
    this.#example = example;
    URL.revokeObjectURL(this.#save.href);
    this.#save.href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
    this.#save.download = `${payload.title}.html`;
  }

  #load(payload) {
    this.#module = new Module(payload);
    this.#workbench = new Workbench(this.#module);
  }

  #showCrumbs(module, fn) {
    const brand = this.#landing ? h("a.brand", { href: "#" }, "modeplan") : h("span.brand", {}, "modeplan");
    fill(this.#crumbs, brand, module && link("a", OVERVIEW, module.title), fn && functionName(fn));
    document.title = [fn?.name, module?.title, "modeplan"].filter(Boolean).join(" · ");
    this.#save.hidden = !(this.#landing && module);
    // Back on the front page the options may change, so the same example is planned afresh.
    if (!module && this.#example) this.#example = this.#module = null;
  }

  #present(element) {
    if (!element.isConnected) fill(this.#screen, element);
  }
}

new App(JSON.parse(document.getElementById("data").text)).show();
