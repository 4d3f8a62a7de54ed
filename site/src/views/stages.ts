// The compiler's stages: shapes, code, rewrites, cost and the graph.

import { type Child, button, h, note, section, table, withCommas } from "../dom.ts";
import type { Costs, Rewrite, Views } from "../protocol.ts";

export function shapes({ symbols, ranges }: Views["shapes"]): Child {
  return [
    section(
      "Ranges, proved before the run",
      ranges.length > 0
        ? table(["name", "type", "range", "resolution", "structure"], ranges)
        : note("No name holds numbers."),
    ),
    symbols.length > 0 &&
      section("Shapes, for all sizes", table(["name", "type", "rows", "columns", "declared"], symbols)),
  ];
}

export function code({ before, after, stack }: Views["code"]): Child {
  const listing = (title: string, text: string): HTMLElement => {
    const lines = text
      .trimEnd()
      .split("\n")
      .map((line) => {
        const [, instruction = line, type] = /^(.*\S) +: ([^:"]+)$/.exec(line) ?? [];
        return h("div", {}, h("span", {}, instruction || " "), type && h("span", { class: "type" }, type));
      });
    return section(title, h("pre", { class: "listing" }, lines));
  };
  return [
    h("div", { class: "columns" }, listing("As written", before), listing("Optimized", after)),
    h("details", {}, h("summary", {}, "Stack code"), h("pre", {}, stack)),
  ];
}

function withCode(text: string): Child {
  return text.split("`").map((part, index) => (index % 2 === 1 ? h("code", {}, part) : part));
}

export function why(lines: Views["why"]): Child {
  const card = ({ pass, change, reason, saved }: Rewrite): HTMLElement =>
    h(
      "div",
      { class: "rewrite" },
      h(
        "p",
        {},
        h("span", { class: "chip" }, pass),
        saved >= 1 && h("span", { class: "saved" }, `saves ${operations(saved)}`),
      ),
      h("p", {}, withCode(change)),
      note("Because ", withCode(reason), "."),
    );
  if (lines.length === 0) return note("No rewrite applies.");
  const saving = (rewrites: Rewrite[]): number => rewrites.reduce((sum, { saved }) => sum + saved, 0);
  return lines
    .toSorted((a, b) => saving(b.rewrites) - saving(a.rewrites))
    .map(({ place, text, rewrites }) =>
      h("section", {}, sourceLine(place, text), rewrites.toSorted((a, b) => b.saved - a.saved).map(card)),
    );
}

function sourceLine(place: string, text: string): HTMLElement {
  return h("p", { class: "source" }, h("span", {}, place), h("code", {}, text));
}

function operations(count: number): string {
  return `${withCommas(count)} operation${Math.round(count) === 1 ? "" : "s"}`;
}

export function cost({ before, after }: Views["cost"]): Child {
  const most = Math.max(before.total, after.total, 1);
  const bars = (count: (side: Costs) => number): HTMLElement[] =>
    Object.entries({ written: before, optimized: after }).map(([name, side]) => {
      const bar = h("i", { style: `width: ${(100 * count(side)) / most}%` });
      return h(
        "div",
        { class: `bar ${name}` },
        h("span", {}, name),
        h("div", {}, bar),
        h("b", {}, withCommas(count(side))),
      );
    });
  const lines = [...new Map([...before.lines, ...after.lines].map(({ place, text }) => [place, text]))];
  lines.sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
  return [
    section(
      "Scalar operations in one run",
      h(
        "div",
        { class: "total" },
        bars((side) => side.total),
      ),
    ),
    lines.length > 0 &&
      section(
        "By line",
        lines.map(([place, text]) => [
          sourceLine(place, text),
          bars((side) => side.lines.find((line) => line.place === place)?.count ?? 0),
        ]),
      ),
    note(
      "A branch counts as its dearer side, a loop of unknown length as one pass, and a recursive call as nothing.",
    ),
  ];
}

let fileUrls: string[] = [];

export function graph(view: Views["graph"]): Child {
  fileUrls.forEach((url) => URL.revokeObjectURL(url));
  fileUrls = [];
  const download = (name: string, text: string, type: string): HTMLAnchorElement => {
    const href = URL.createObjectURL(new Blob([text], { type }));
    fileUrls.push(href);
    return h("a", { href, download: name, class: "button" }, `Save ${name}`);
  };
  const dot = download("graph.dot", view.dot, "text/vnd.graphviz");
  if ("refusal" in view) return [note(`Not drawn: ${view.refusal}.`), dot];
  const picture = download("graph.svg", view.svg, "image/svg+xml");
  const image = h("img", { src: picture.href, alt: "The dataflow graph, as written and optimized" });
  const frame = h("div", { class: "graph scroll", tabindex: 0 }, image);
  // Zooms about a point, given in shares of the picture's sides.
  const toggle = (x: number, y: number): void => {
    zoom.textContent = frame.classList.toggle("actual") ? "Fit" : "Zoom in";
    frame.scrollTo(x * image.width - frame.clientWidth / 2, y * image.height - frame.clientHeight / 2);
  };
  const zoom = button("Zoom in", () => toggle(0.25, 0.5));
  image.addEventListener("click", ({ offsetX, offsetY }) =>
    toggle(offsetX / image.width, offsetY / image.height),
  );
  return [
    h("div", { class: "tools" }, zoom, picture, dot, note("Warmer nodes cost more. Click to zoom.")),
    frame,
  ];
}
