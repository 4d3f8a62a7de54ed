// Turns each example of a manual page into an editor that runs.

import type { Compiler } from "./compiler.ts";
import { button, fill, h } from "./dom.ts";
import { Editor } from "./editor.ts";
import { Engine } from "./engine.ts";
import { Runner } from "./runner.ts";
import { toFragment } from "./share.ts";

const checker = new Engine();

export function enliven(example: HTMLElement, compiler: Compiler): void {
  const text = example.querySelector("pre")?.textContent.trimEnd() ?? "";
  const original = { name: example.dataset.name ?? "example.mx", text };
  const run = (): void => void runner.run(editor, editor.program);
  const check = async (): Promise<void> => {
    const { program } = editor;
    const outcome = await checker.ask("check", program);
    if ("answer" in outcome) editor.mark(outcome.answer.report, program);
  };
  const runner = new Runner(run);
  const editor = new Editor(compiler, original, { run, edited: () => void check() });
  const expected = example.querySelector(".expected");
  const reset = (): void => {
    editor.load(original);
    fill(runner.output, expected);
  };
  const open = async (): Promise<void> => location.assign(`../index.html${await toFragment(editor.program)}`);
  fill(runner.output, expected);
  const tools = h(
    "div",
    { class: "tools" },
    runner.button,
    button("Reset", reset),
    button("Open in the playground", open),
  );
  fill(example, editor.view.dom, tools, runner.output);
}
