// One step of the parser. The compiler reports its moves, and replaying them gives the stack and the tree.

import { type Child, at, h, note, section } from "../dom.ts";
import type { Editor } from "../editor.ts";
import type { Automaton, Conflict, ParseStep, Token, Views } from "../protocol.ts";
import { stepper } from "./controls.ts";
import { excerpt } from "./scanner.ts";
import { conflict, production, productionLink, stateDetails, stateLink } from "./states.ts";

const MOST_ENTRIES_SHOWN = 24;
const MOST_LEVELS_SHOWN = 5;

interface Tree {
  symbol: string;
  text?: string;
  children: Tree[];
}

/** The top of a stack. Stacks share what lies below. */
interface Entry extends Tree {
  state: number;
  below?: Entry;
}

/** The parser just before a move, or after its last one. */
interface Moment {
  top: Entry;
  move?: ParseStep;
  lookahead?: Token;
  conflict?: Conflict;
}

function replay(steps: ParseStep[], text: string, { productions, states }: Automaton): Moment[] {
  let top: Entry = { symbol: "start", state: 0, children: [] };
  let lookahead: Token | undefined;
  const moments = steps.map((move): Moment => {
    if ("token" in move) lookahead = move.token;
    const isFromTable = ["shift", "reduce", "reject"].includes(move.action);
    const settled = at(states, top.state).conflicts.find(
      ({ terminal }) => isFromTable && terminal === lookahead?.terminal,
    );
    const moment = { top, move, lookahead, conflict: settled };
    if (move.action === "shift") {
      top = {
        symbol: move.token.terminal,
        text: excerpt(text, move.token.range),
        state: move.state,
        children: [],
        below: top,
      };
    } else if (move.action === "reduce") {
      const { head, body } = at(productions, move.production);
      const children: Tree[] = [];
      for (; children.length < body.length && top.below; top = top.below) children.unshift(top);
      top = { symbol: head, state: move.state, children, below: top };
    } else if (move.action === "pop") {
      top = top.below ?? top;
    }
    return moment;
  });
  return steps.at(-1)?.action === "accept" ? moments : [...moments, { top }];
}

function describe({ top, move }: Moment, automaton: Automaton): Child {
  const code = (symbol: string): HTMLElement => h("code", {}, symbol);
  const say = (verb: string, ...rest: Child[]): Child => [h("b", {}, verb), " ", rest];
  switch (move?.action) {
    case "shift":
      return say(
        "Shift",
        code(move.token.terminal),
        move.token.terminal === "error" && " in place of the broken text,",
        " and go to ",
        stateLink(move.state),
        ".",
      );
    case "reduce":
      return say(
        "Reduce",
        "by ",
        productionLink(move.production),
        ", ",
        production(automaton, move.production),
        ", and go to ",
        stateLink(move.state),
        ".",
      );
    case "reject":
      return say(
        "Reject",
        code(move.token.terminal),
        `: state ${top.state} has no action for it, so recovery begins.`,
        move.message && h("samp", {}, move.message),
      );
    case "pop":
      return say("Pop", code(top.symbol), ": ", code("error"), " cannot follow it.");
    case "discard":
      return say("Discard", code(move.token.terminal), ": the broken statement has not ended.");
    case "accept":
      return say("Accept", "the input.");
    case undefined:
      return say("Stop", "here: the parser cannot go on.");
  }
}

/** An ellipsis stands for the levels that are left out. */
function tree({ symbol, text, children }: Tree, levels: number, isMarked = false): HTMLElement {
  const label = h(
    "span",
    { class: [text !== undefined && "terminal", isMarked && "current"].filter(Boolean).join(" ") },
    text || symbol,
  );
  const branches = levels > 1 ? children.map((child) => tree(child, levels - 1)) : h("li", {}, "…");
  return h("li", {}, label, children.length > 0 && h("ul", {}, branches));
}

export function parser(view: Views["parser"], text: string, editor: Editor, automaton: Automaton): Child {
  if ("refusal" in view) return note(view.refusal);
  const moments = replay(view.steps, text, automaton);
  const draw = (index: number): Child => {
    const moment = at(moments, index);
    const { top, move, lookahead } = moment;
    editor.point(lookahead?.range);
    const entries: Entry[] = [];
    for (
      let entry: Entry | undefined = top;
      entry && entries.length < MOST_ENTRIES_SHOWN;
      entry = entry.below
    )
      entries.unshift(entry);
    const leaving =
      move?.action === "reduce"
        ? at(automaton.productions, move.production).body.length
        : Number(move?.action === "pop");
    const isLeaving = (position: number): boolean => position >= entries.length - leaving;
    const cells = entries.map(({ symbol, state }, position) =>
      h("li", { class: isLeaving(position) && "current" }, h("b", {}, symbol), String(state)),
    );
    const next = lookahead && h("li", { class: "lookahead" }, h("b", {}, lookahead.terminal), "lookahead");
    // The statements that are finished stay folded until the end.
    const levels = ({ symbol }: Entry): number =>
      symbol === "Statements" && entries.length > 2 ? 1 : MOST_LEVELS_SHOWN;
    const trees = entries.map(
      (entry, position) => entry.below && tree(entry, levels(entry), isLeaving(position)),
    );
    const isRecovery =
      !move || ["reject", "pop", "discard"].includes(move.action) || lookahead?.terminal === "error";
    const consulted =
      move?.action === "pop" ? "error" : move?.action === "discard" ? undefined : lookahead?.terminal;
    return [
      h(
        "p",
        { class: isRecovery ? "action recovery" : "action", role: "status" },
        describe(moment, automaton),
      ),
      moment.conflict && conflict(automaton, at(automaton.states, top.state), moment.conflict),
      section(
        "Stack, with state numbers",
        h("ol", { class: "cells" }, entries[0]?.below && h("li", {}, "…"), cells, next),
      ),
      section(
        "Tree",
        top.below
          ? h("div", { class: "scroll from-end" }, h("ul", { class: "tree" }, trees))
          : note("Nothing is built yet."),
      ),
      h("div", { class: "columns" }, stateDetails(automaton, top.state, consulted)),
    ];
  };
  const where = (holds: (moment: Moment) => boolean): number[] =>
    moments.flatMap((moment, index) => (holds(moment) ? [index] : []));
  return stepper("parser", moments.length, draw, {
    "Next conflict": where((moment) => moment.conflict !== undefined),
    "Next error": where(({ move }) => move?.action === "reject"),
  });
}
