// Vectors as lines, and matrices as heat maps. Pointing at either reads out an element.

import { at, h, note, svg } from "../dom.ts";
import type { Plot } from "../protocol.ts";

/** From the viridis palette, which is even in lightness and safe for the colour-blind. */
const RAMP = [
  [68, 1, 84],
  [59, 82, 139],
  [33, 145, 140],
  [94, 201, 98],
  [253, 231, 37],
];
const MOST_DOTTED = 80;

/** Where a value lies between the least and the greatest, from 0 to 1. */
type Scale = (value: number) => number;

function shown(value: number | null | undefined): string {
  return typeof value === "number" ? String(Number(value.toPrecision(6))) : "not finite";
}

export function plot({ name, type, dims, values }: Plot): HTMLElement {
  const finite = values.filter((value) => value !== null);
  const low = finite.reduce((a, b) => Math.min(a, b), Infinity);
  const high = finite.reduce((a, b) => Math.max(a, b), -Infinity);
  // Halved, so that the difference cannot overflow.
  const scale: Scale = (value) => (high / 2 > low / 2 ? (value / 2 - low / 2) / (high / 2 - low / 2) : 0.5);
  const readout = h("span", {}, type);
  const caption = h("figcaption", {}, h("b", {}, name), readout);
  if (finite.length === 0) return h("figure", {}, caption, note("No element is finite."));

  const [rows, columns] = dims.length === 2 ? dims : [1, dims[0]];
  const isMap = dims.length === 2;
  const label = `${name}, from ${shown(low)} to ${shown(high)}`;
  const picture = isMap ? heatMap(values, rows, columns, scale) : line(values, scale);
  const area = h("div", { class: "area", role: "img", "aria-label": label }, picture);
  area.addEventListener("pointermove", ({ clientX, clientY }) => {
    const box = area.getBoundingClientRect();
    const cell = (share: number, count: number): number =>
      Math.max(0, Math.min(count - 1, Math.floor(share * count)));
    const [i, j] = [
      cell((clientY - box.top) / box.height, rows),
      cell((clientX - box.left) / box.width, columns),
    ];
    readout.textContent = `[${isMap ? `${i}, ` : ""}${j}] = ${shown(values[i * columns + j])}`;
  });
  area.addEventListener("pointerleave", () => (readout.textContent = type));
  const ends = (kind: string, ...labels: string[]): HTMLElement =>
    h(
      "div",
      { class: kind },
      labels.map((text) => h("span", {}, text)),
    );
  const legend = ends(isMap ? "levels ramp" : "levels", shown(high), shown(low));
  if (isMap) legend.style.setProperty("--ramp", RAMP.map((colour) => `rgb(${colour.join(" ")})`).join());
  return h("figure", {}, caption, legend, area, ends("indices", "0", String(columns - 1)));
}

function line(values: Plot["values"], scale: Scale): SVGElement {
  const place = (value: number, index: number): string =>
    `${index + 0.5} ${(97 - 94 * scale(value)).toFixed(2)}`;
  // A stroke of no length is a dot, which shows a value that has no finite neighbour.
  const strokes = values.map((value, index) =>
    value === null ? "" : `${typeof values[index - 1] === "number" ? "L" : "M"}${place(value, index)}h0`,
  );
  const dots = values.length > MOST_DOTTED ? [] : strokes.map((stroke) => stroke.replace("L", "M"));
  return svg(
    "svg",
    { viewBox: `0 0 ${values.length} 100`, preserveAspectRatio: "none" },
    svg("path", { d: strokes.join("") }),
    svg("path", { d: dots.join(""), class: "dots" }),
  );
}

function heatMap(values: Plot["values"], rows: number, columns: number, scale: Scale): HTMLElement {
  const image = new ImageData(columns, rows);
  values.forEach((value, index) => {
    if (value === null) return;
    const position = scale(value) * (RAMP.length - 1);
    const step = Math.min(Math.floor(position), RAMP.length - 2);
    const mixed = at(RAMP, step).map(
      (from, part) => from + (at(at(RAMP, step + 1), part) - from) * (position - step),
    );
    image.data.set([...mixed, 255], 4 * index);
  });
  const canvas = h("canvas", { width: columns, height: rows });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}
