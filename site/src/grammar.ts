// The pages that list the numbered grammar and browse its states.

import { at, button, fill, h, note, row, section, table } from "./dom.ts";
import type { Automaton } from "./protocol.ts";
import { conflict, production, stateDetails, stateLink } from "./stepper/states.ts";

function followFragment(show: () => void): void {
  addEventListener("hashchange", show);
  show();
}

export function grammarPage(page: HTMLElement, automaton: Automaton): void {
  const { productions, precedence, states, tokens } = automaton;
  const rows = productions.map((_, number) => {
    const reducing = states.flatMap(({ actions }, state) =>
      actions.some(([, action, rule]) => action === "reduce" && rule === number) ? [state] : [],
    );
    return row([
      String(number),
      production(automaton, number),
      reducing.map((state) => [stateLink(state), " "]),
    ]);
  });
  fill(
    page,
    h("h1", {}, "The grammar"),
    h(
      "p",
      {},
      `MatrixLang has ${productions.length} rules, from which the build makes `,
      h("a", { href: "states.html" }, `${states.length} states`),
      ". This page is read from the compiler's own tables.",
    ),
    section("Precedence, from loosest to tightest", h("pre", {}, precedence.join("\n"))),
    section("Rules", table(["rule", "production", "reduced in"], rows)),
    section(
      "Tokens",
      note("The longest match wins, and the earlier rule breaks a tie."),
      table(
        ["rule", "kind", "pattern"],
        tokens.map((token, index) => [String(index + 1), ...token]),
      ),
    ),
  );
  followFragment(() => {
    rows.forEach((it, number) => it.classList.toggle("current", location.hash === `#${number}`));
    page.querySelector(".current")?.scrollIntoView({ block: "center" });
  });
}

export function statesPage(page: HTMLElement, automaton: Automaton): void {
  const { states } = automaton;
  const choice = h(
    "select",
    { "aria-label": "State" },
    states.map(({ items }, number) =>
      h("option", {}, `${number}: ${production(automaton, ...at(items, 0)).textContent}`),
    ),
  );
  const go = (by: number): string =>
    (location.hash = String((choice.selectedIndex + by + states.length) % states.length));
  choice.addEventListener("change", () => go(0));
  const body = h("div");
  fill(
    page,
    h("h1", {}, "The parser's states"),
    h(
      "div",
      { class: "tools" },
      button("← Previous", () => go(-1)),
      button("Next →", () => go(1)),
      choice,
    ),
    body,
  );
  followFragment(() => {
    const wanted = Number(location.hash.slice(1));
    const number = (choice.selectedIndex = wanted in states ? wanted : 0);
    const state = at(states, number);
    const sources = states.flatMap(({ actions, gotos }, source) => {
      const leadsHere =
        actions.some(([, action, next]) => action === "shift" && next === number) ||
        gotos.some(([, next]) => next === number);
      return leadsHere ? [h("a", { class: "chip", href: `#${source}` }, String(source))] : [];
    });
    fill(
      body,
      h("div", { class: "columns" }, stateDetails(automaton, number)),
      sources.length > 0 && section("Reached from", h("div", { class: "chips" }, sources)),
      state.conflicts.length > 0 &&
        section(
          "Conflicts that precedence settled",
          state.conflicts.map((it) => conflict(automaton, state, it)),
        ),
    );
  });
}
