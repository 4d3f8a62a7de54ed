// Builds elements. A string always becomes a text node, so no one's text can become markup.

export type Child = Node | string | false | null | undefined | Child[];
type Attributes = Record<string, string | number | false>;

function dress<Made extends Element>(element: Made, attributes: Attributes, children: Child[]): Made {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false) element.setAttribute(name, String(value));
  }
  fill(element, children);
  return element;
}

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return dress(document.createElement(tag), attributes, children);
}

export function svg(tag: string, attributes: Attributes, ...children: Child[]): SVGElement {
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function fill(parent: Element, ...children: Child[]): void {
  const add = (child: Child): void => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child) parent.append(child);
  };
  parent.replaceChildren();
  add(children);
}

export function button(label: string, act: () => unknown, attributes: Attributes = {}): HTMLButtonElement {
  const made = h("button", { type: "button", ...attributes }, label);
  made.addEventListener("click", act);
  return made;
}

export function section(title: string, ...children: Child[]): HTMLElement {
  return h("section", {}, h("h2", {}, title), children);
}

export function table(headings: string[], rows: (Child[] | HTMLTableRowElement)[]): HTMLElement {
  const head = h(
    "tr",
    {},
    headings.map((heading) => h("th", { scope: "col" }, heading)),
  );
  const body = rows.map((cells) => (Array.isArray(cells) ? row(cells) : cells));
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}

export function row(cells: Child[], isCurrent = false): HTMLTableRowElement {
  return h(
    "tr",
    { class: isCurrent && "current" },
    cells.map((cell) => h("td", {}, cell)),
  );
}

export function note(...text: Child[]): HTMLElement {
  return h("p", { class: "note" }, text);
}

export function withCommas(count: number): string {
  return Math.round(count).toLocaleString("en-US");
}

/** For an index that the compiler's own tables give. */
export function at<Item>(items: readonly Item[], index: number): Item {
  const item = items[index];
  if (item === undefined) throw new RangeError(`no item ${index} of ${items.length}`);
  return item;
}
