// Moving through a list of steps, by buttons, a slider and keys.

import { type Child, button, fill, h } from "../dom.ts";

/** Kept by stepper, so that an edit does not lose the place. */
const positions = new Map<string, number>();
let shown: { element: HTMLElement; move(by: number): void } | undefined;

export function rewindSteppers(): void {
  positions.clear();
}

/** Each of `landmarks` names some steps, and gets a button that goes to the next of them. */
export function stepper(
  name: string,
  count: number,
  draw: (step: number) => Child,
  landmarks: Record<string, number[]>,
): HTMLElement {
  const [body, counter] = [h("div", { class: "step" }), h("output")];
  const slider = h("input", { type: "range", min: 0, max: count - 1, "aria-label": "Step" });
  const go = (wanted: number): void => {
    const step = Math.max(0, Math.min(count - 1, wanted));
    positions.set(name, step);
    slider.valueAsNumber = step;
    counter.textContent = `${step + 1} of ${count}`;
    fill(body, draw(step));
  };
  const move = (by: number): void => go(slider.valueAsNumber + by);
  slider.addEventListener("input", () => move(0));
  const jumps = Object.entries(landmarks).map(
    ([label, steps]) =>
      steps.length > 0 &&
      button(label, () => go(steps.find((step) => step > slider.valueAsNumber) ?? steps[0] ?? 0)),
  );
  const back = button("← Back", () => move(-1), { title: "Left arrow, or Shift+Space" });
  const forward = button("Step →", () => move(1), { title: "Right arrow, or Space" });
  const element = h(
    "div",
    {},
    h("div", { class: "tools controls" }, back, forward, slider, counter, jumps),
    body,
  );
  shown = { element, move };
  go(positions.get(name) ?? 0);
  return element;
}

addEventListener("keydown", (event) => {
  if (!shown?.element.isConnected || event.ctrlKey || event.metaKey || event.altKey) return;
  const moves: Record<string, number> = {
    ArrowRight: 1,
    ArrowLeft: -1,
    " ": event.shiftKey ? -1 : 1,
    Home: -Infinity,
    End: Infinity,
  };
  const owners = `.cm-editor, select, input[type=text], [role=tab]${event.key === " " ? ", button, summary" : ""}`;
  const by = moves[event.key];
  if (by === undefined || (event.target instanceof Element && event.target.closest(owners))) return;
  event.preventDefault();
  shown.move(by);
});
