// Productions, items, table rows and conflicts, as the stepper and the grammar's pages show them.

import { type Child, at, h, row, section, table } from "../dom.ts";
import type { Automaton, Conflict, State } from "../protocol.ts";

export function stateLink(state: number): HTMLElement {
  return h("a", { href: `states.html#${state}` }, `state ${state}`);
}

export function productionLink(number: number): HTMLElement {
  return h("a", { href: `grammar.html#${number}` }, `rule ${number}`);
}

export function production({ productions }: Automaton, number: number, dot?: number): HTMLElement {
  const { head, body } = at(productions, number);
  const symbols = body.map((symbol) =>
    h("span", { class: !productions.some((it) => it.head === symbol) && "terminal" }, symbol),
  );
  if (dot !== undefined) symbols.splice(dot, 0, h("b", { class: "dot" }, "•"));
  return h(
    "code",
    { class: "production" },
    `${head} →`,
    symbols.length > 0 ? symbols.map((symbol) => [" ", symbol]) : " ε",
  );
}

export function conflict(
  automaton: Automaton,
  state: State,
  { terminal, level, shift, reduce }: Conflict,
): HTMLElement {
  const action = state.actions.find(([known]) => known === terminal)?.[1];
  const ruleLevel = at(automaton.productions, reduce).level ?? level;
  const declaration = (index: number): HTMLElement => h("code", {}, at(automaton.precedence, index));
  const grouping = action
    ? `, which groups to the ${action === "shift" ? "right" : "left"}`
    : ", which does not chain";
  const reason =
    level === ruleLevel
      ? ["Both are declared by ", declaration(level), grouping]
      : [
          "The token's ",
          declaration(level),
          ` binds ${level > ruleLevel ? "tighter" : "looser"} than the rule's `,
          declaration(ruleLevel),
        ];
  return h(
    "p",
    { class: "conflict" },
    [
      "On ",
      h("code", {}, terminal),
      " the items allow a shift to ",
      stateLink(shift),
      ", or a reduction by ",
      production(automaton, reduce),
      ". ",
    ],
    reason,
    [", so the table says ", h("b", {}, action ?? "error"), "."],
  );
}

/** The items and the table row, with what `lookahead` selects marked. */
export function stateDetails(automaton: Automaton, number: number, lookahead?: string): Child {
  const { items, actions, gotos } = at(automaton.states, number);
  const chosen = actions.find(([terminal]) => terminal === lookahead);
  const isChosen = ([rule, dot]: State["items"][number]): boolean => {
    const next = at(automaton.productions, rule).body[dot];
    return chosen?.[1] === "reduce"
      ? rule === chosen[2] && !next
      : chosen?.[1] === "shift" && next === lookahead;
  };
  const list = (some: State["items"]): HTMLElement =>
    h(
      "ul",
      { class: "items" },
      some.map((item) => h("li", { class: isChosen(item) && "current" }, production(automaton, ...item))),
    );
  const isCore = (item: State["items"][number], index: number): boolean =>
    index === 0 || item[1] > 0 || isChosen(item);
  const implied = items.filter((item, index) => !isCore(item, index));

  const reductions = new Set(
    actions.filter(([, action]) => action === "reduce").map(([, , target]) => target),
  );
  const symbol = (name: string): HTMLElement =>
    h("span", { class: name === lookahead ? "chip current" : "chip" }, name);
  const move = (name: string, state: number): HTMLElement =>
    h(
      "a",
      { class: name === lookahead ? "chip current" : "chip", href: `states.html#${state}` },
      name,
      h("small", {}, String(state)),
    );
  const of = (kind: string): State["actions"] => actions.filter(([, action]) => action === kind);
  const groups: [Child, HTMLElement[]][] = [
    ["shift", of("shift").map(([terminal, , state]) => move(terminal, state))],
    ...[...reductions].map((rule): [Child, HTMLElement[]] => [
      ["reduce by ", productionLink(rule)],
      of("reduce")
        .filter(([, , target]) => target === rule)
        .map(([terminal]) => symbol(terminal)),
    ]),
    ["accept", of("accept").map(([terminal]) => symbol(terminal))],
    ["go to", gotos.map(([rule, state]) => move(rule, state))],
    ["error", lookahead !== undefined && !chosen ? [symbol(lookahead)] : []],
  ];
  const rows = groups
    .filter(([, symbols]) => symbols.length > 0)
    .map(([action, symbols]) => row([action, h("div", { class: "chips" }, symbols)]));
  return [
    section(
      `Items of state ${number}`,
      list(items.filter(isCore)),
      implied.length > 0 &&
        h("details", {}, h("summary", {}, `${implied.length} that these imply`), list(implied)),
    ),
    section("Its row of the table", table(["action", "on"], rows)),
  ];
}
