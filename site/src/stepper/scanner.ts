// One step of the scanner: the rules that match here, and the one that wins.

import { type Child, at, h, note, row, section, table } from "../dom.ts";
import type { Editor } from "../editor.ts";
import type { Range, ScanStep, Views } from "../protocol.ts";
import { stepper } from "./controls.ts";

const MOST_TOKENS_SHOWN = 60;

/** Short, and with its white space visible. */
export function excerpt(text: string, range: Range): string {
  const letters = text
    .slice(...range)
    .replaceAll("\n", "↵")
    .replace(/\s/g, "·");
  return letters.length > 28 ? `${letters.slice(0, 27)}…` : letters;
}

function verdict({ kind, matches, skipped }: ScanStep): string {
  const [winner, second] = [at(matches, 0), matches[1]];
  let reason = second ? "its match is the longest" : "no other rule matches";
  if (second?.length === winner.length) reason = `it ties with ${second.kind}, and comes earlier in the list`;
  if (winner.kind !== kind)
    return `${winner.kind} wins: ${reason}. The dots are given back, which leaves a ${kind}.`;
  return `${kind} wins: ${reason}.${skipped ? " The parser never sees it." : ""}`;
}

export function scanner(view: Views["scanner"], text: string, editor: Editor): Child {
  if ("refusal" in view) return note(view.refusal);
  const { steps } = view;
  if (steps.length === 0) return note("There is no text to scan.");
  const draw = (index: number): Child => {
    const step = at(steps, index);
    editor.point(step.range);
    const rows = step.matches.map(({ order, kind, spelling, length, range }, rank) =>
      row([String(order), kind, String(length), excerpt(text, range), spelling], rank === 0),
    );
    const tokens = steps.slice(0, index + 1).filter(({ skipped }) => !skipped);
    const cells = tokens
      .slice(-MOST_TOKENS_SHOWN)
      .map((token) =>
        h("li", { class: token === step && "current" }, h("b", {}, excerpt(text, token.range)), token.kind),
      );
    return [
      h("p", { class: "action", role: "status" }, verdict(step)),
      section("Rules that match here", table(["rule", "kind", "bytes", "match", "pattern"], rows)),
      section(
        "Tokens so far",
        cells.length > 0
          ? h("ol", { class: "cells" }, tokens.length > cells.length && h("li", {}, "…"), cells)
          : note("None yet."),
      ),
    ];
  };
  const ties = steps.flatMap(({ matches }, index) =>
    matches[0]?.length === matches[1]?.length && matches[1]?.kind !== "ILLEGAL" ? [index] : [],
  );
  return stepper("scanner", steps.length, draw, { "Next tie": ties });
}
