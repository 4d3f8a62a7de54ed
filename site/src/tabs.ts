// A row of tabs over one panel.

import { at, button, h } from "./dom.ts";

export class Tabs<Name extends string> {
  readonly panel = h("div", { role: "tabpanel", id: "panel", tabindex: 0 });
  readonly list = h("div", { role: "tablist", "aria-label": "Views" });
  private readonly buttons = new Map<Name, HTMLButtonElement>();
  current!: Name;

  constructor(labels: Record<Name, string>, chosen: () => void) {
    const names = Object.keys(labels) as Name[];
    names.forEach((name, index) => {
      // The focus moves on to the panel, where the arrow keys belong to a stepper.
      const choose = (): void => {
        this.select(name);
        this.panel.focus({ preventScroll: true });
        chosen();
      };
      const tab = button(labels[name], choose, { role: "tab", id: `tab-${name}`, "aria-controls": "panel" });
      tab.addEventListener("keydown", ({ key }) => {
        if (key !== "ArrowLeft" && key !== "ArrowRight") return;
        this.select(
          at(names, (index + (key === "ArrowRight" ? 1 : names.length - 1)) % names.length),
        ).focus();
        chosen();
      });
      this.buttons.set(name, tab);
      this.list.append(tab);
    });
    this.select(at(names, 0));
  }

  select(name: Name): HTMLElement {
    if (name !== this.current) this.panel.replaceChildren();
    this.current = name;
    this.panel.setAttribute("aria-labelledby", `tab-${name}`);
    for (const [other, tab] of this.buttons)
      [tab.ariaSelected, tab.tabIndex] = [String(other === name), other === name ? 0 : -1];
    return this.buttons.get(name) ?? this.list;
  }
}
