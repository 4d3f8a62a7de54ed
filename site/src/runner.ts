// A Run button that turns into Stop, and the output of its runs.

import { button, fill, h, note } from "./dom.ts";
import type { Editor } from "./editor.ts";
import { Engine } from "./engine.ts";
import type { Program } from "./protocol.ts";
import { plot } from "./views/plots.ts";

/** Shared, so that a page of examples keeps one worker. */
const engine = new Engine();

export class Runner {
  readonly output = h("div", { class: "output" });
  readonly button: HTMLButtonElement;
  private runs = 0;

  constructor(run: () => void) {
    const toggle = (): void => (this.output.dataset.state === "running" ? engine.stop() : run());
    this.button = button("Run", toggle, { class: "primary", title: "Ctrl+Enter" });
  }

  async run(editor: Editor, program: Program): Promise<void> {
    const [run, printed] = [++this.runs, h("pre", { class: "printed" })];
    fill(this.output, printed);
    [this.output.dataset.state, this.button.textContent] = ["running", "Stop"];
    let waiting = "";
    const flush = (): void => {
      if (waiting) printed.append(waiting);
      waiting = "";
    };
    const outcome = await engine.ask("run", program, (text) => {
      if (!waiting) setTimeout(flush, 100);
      waiting += text;
    });
    if (run !== this.runs) return;
    flush();
    [this.output.dataset.state, this.button.textContent] = ["done", "Run"];
    if (!("answer" in outcome)) {
      this.output.append(
        "stopped" in outcome ? note("Stopped.") : problem(`error: ${outcome.failure}`, true),
      );
      return;
    }
    const { report, plots } = outcome.answer;
    if (report.failed) editor.mark(report, program);
    fill(
      this.output,
      plots.length > 0 && h("div", { class: "plots" }, plots.map(plot)),
      printed,
      report.text
        ? problem(report.text, report.failed)
        : !printed.textContent && note("The program printed nothing."),
    );
  }
}

export function problem(text: string, isError: boolean): HTMLElement {
  return h("pre", { class: `problem ${isError ? "error" : "warning"}` }, text);
}
