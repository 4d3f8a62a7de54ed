// Starts whichever page this is.

import { nearby } from "./engine.ts";
import { grammarPage, statesPage } from "./grammar.ts";
import { enliven } from "./manual.ts";
import { Playground } from "./playground.ts";
import { problem } from "./runner.ts";

// On a phone the manual's pages are one row, which scrolls.
const current = document.querySelector<HTMLElement>("#manual > nav [aria-current]");
current?.parentElement?.scrollTo(current.offsetLeft + (current.offsetWidth - innerWidth) / 2, 0);

const page = document.querySelector("main") ?? document.body;

nearby.then(
  (compiler) => {
    if (page.id === "playground") new Playground(page, compiler);
    else if (page.id === "grammar") grammarPage(page, compiler.ask("automaton"));
    else if (page.id === "states") statesPage(page, compiler.ask("automaton"));
    else page.querySelectorAll<HTMLElement>(".example").forEach((example) => enliven(example, compiler));
  },
  (error: unknown) => page.prepend(problem(`This browser cannot start the compiler: ${String(error)}`, true)),
);
