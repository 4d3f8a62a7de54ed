// The playground: an editor, and beside it one view of its program.

import type { Compiler } from "./compiler.ts";
import { type Child, button, fill, h, note } from "./dom.ts";
import { Editor } from "./editor.ts";
import { Engine, examples } from "./engine.ts";
import type { Automaton, Program, Views } from "./protocol.ts";
import { Runner, problem } from "./runner.ts";
import { fromFragment, toFragment } from "./share.ts";
import { rewindSteppers } from "./stepper/controls.ts";
import { parser } from "./stepper/parser.ts";
import { scanner } from "./stepper/scanner.ts";
import { recall, remember } from "./storage.ts";
import { Tabs } from "./tabs.ts";
import { code, cost, graph, shapes, why } from "./views/stages.ts";

const WELCOME = "curve_fit.mx";
const NOTATIONS = { mx: "MatrixLang", bagl: "BAGL", rr: "RRVM assembly" };
const LABELS = {
  check: "Output",
  shapes: "Shapes",
  code: "Code",
  why: "Why",
  cost: "Cost",
  graph: "Graph",
  scanner: "Scanner",
  parser: "Parser",
};

export class Playground {
  private readonly inspector = new Engine();
  private readonly runner = new Runner(() => this.run());
  private readonly tabs = new Tabs<keyof Views>(LABELS, () => void this.refresh());
  private readonly choice = exampleMenu();
  private readonly inputs = h("input", {
    type: "text",
    placeholder: "such as lambda=0.5 n=200",
    spellcheck: "false",
    autocapitalize: "off",
  });
  private readonly problems = h("div", { class: "problems", "aria-live": "polite" });
  private readonly message = h("span", { class: "note", role: "status" });
  private readonly editor: Editor;
  private readonly views: { [Name in keyof Views]: (view: Views[Name], text: string) => Child };
  private lastRun = "";

  constructor(page: HTMLElement, compiler: Compiler) {
    const edited = (): void => {
      void toFragment(this.program).then((draft) => remember("draft", draft));
      void this.refresh();
    };
    this.editor = new Editor(compiler, { name: WELCOME, text: "" }, { run: () => this.run(), edited });
    let automaton: Automaton | undefined;
    this.views = {
      check: () => null,
      ...{ shapes, code, why, cost, graph },
      scanner: (view, text) => scanner(view, text, this.editor),
      parser: (view, text) => parser(view, text, this.editor, (automaton ??= compiler.ask("automaton"))),
    };
    this.choice.addEventListener("change", () =>
      this.open({ name: this.choice.value, text: examples[this.choice.value] ?? "" }),
    );
    this.inputs.addEventListener("input", edited);
    this.inputs.addEventListener("keydown", ({ key }) => {
      if (key === "Enter") this.run();
    });
    addEventListener("hashchange", () => void this.openLink(location.hash));
    const tools = h(
      "div",
      { class: "tools" },
      this.runner.button,
      this.choice,
      button("Share", () => this.share()),
      this.message,
    );
    fill(
      page,
      h(
        "div",
        { class: "pane writing" },
        tools,
        this.editor.view.dom,
        this.problems,
        h("label", {}, "Inputs and sizes", this.inputs),
      ),
      h("div", { class: "pane" }, this.tabs.list, this.tabs.panel),
    );
    void this.openLink(location.hash || (recall("draft") ?? ""));
  }

  private get program(): Program {
    return { ...this.editor.program, inputs: this.inputs.value };
  }

  private async openLink(fragment: string): Promise<void> {
    const program = await fromFragment(fragment).catch(() => null);
    this.open(program ?? { name: WELCOME, text: examples[WELCOME] ?? "" });
    if (program === null) this.message.textContent = "The link is damaged, or holds more than 1 MiB.";
  }

  private open(program: Program): void {
    this.editor.load(program);
    this.inputs.value = program.inputs ?? "";
    this.message.textContent = "";
    this.choice.value = program.name;
    if (!this.choice.value) this.choice.value = program.name.replace(/.*\./, "new.");
    rewindSteppers();
    this.run(this.tabs.current);
  }

  private run(tab: keyof Views = "check"): void {
    const { program } = this;
    this.lastRun = JSON.stringify(program);
    this.tabs.select(tab);
    void this.refresh().then(() => this.runner.output.classList.remove("stale"));
    void this.runner.run(this.editor, program);
  }

  private async share(): Promise<void> {
    history.replaceState(null, "", await toFragment(this.program));
    try {
      await navigator.clipboard.writeText(location.href);
      this.message.textContent = "Link copied.";
    } catch {
      this.message.textContent = "The link is in the address bar.";
    }
  }

  private async refresh(): Promise<void> {
    const { program, tabs, runner } = this;
    const [name, isEdited] = [tabs.current, JSON.stringify(program) !== this.lastRun];
    this.editor.point();
    runner.output.classList.toggle("stale", isEdited);
    if (name === "check" && !runner.output.isConnected) fill(tabs.panel, runner.output);
    // A link in the address bar would bring back the old text on a reload.
    if (location.hash && location.hash !== (await toFragment(program)))
      history.replaceState(null, "", location.pathname);
    const outcome = await this.inspector.ask(name, program);
    if ("stopped" in outcome || name !== tabs.current) return;
    const failure = "failure" in outcome ? `error: ${outcome.failure}` : "";
    const { report, assumed, view } =
      "answer" in outcome
        ? outcome.answer
        : { report: { text: failure, failed: true, marks: [] }, assumed: [], view: null };
    fill(this.problems, report.text && problem(report.text, report.failed));
    // The marks of a failed run stay until the text changes.
    if (isEdited || report.marks.length > 0 || !runner.output.querySelector(".error"))
      this.editor.mark(report, program);
    if (name === "check") return;
    const isSized = assumed.length > 0 && name !== "scanner" && name !== "parser";
    fill(
      tabs.panel,
      isSized && note(`Assuming ${assumed.join(" ")}. Give other sizes under the editor.`),
      view ? this.draw(name, view, program.text) : note("This view needs a program without errors."),
    );
  }

  private draw<Name extends keyof Views>(name: Name, view: Views[Name], text: string): Child {
    return this.views[name](view, text);
  }
}

function exampleMenu(): HTMLSelectElement {
  const groups = Object.entries(NOTATIONS).map(([extension, label]) => {
    const names = Object.keys(examples).filter(
      (name) => name.endsWith(`.${extension}`) && !name.includes("/"),
    );
    return (
      names.length > 0 &&
      h(
        "optgroup",
        { label },
        [...names, `new.${extension}`].map((name) => h("option", {}, name)),
      )
    );
  });
  return h("select", { "aria-label": "Example" }, groups);
}
