// CodeMirror, coloured by the compiler's own scanner.

import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, indentUnit } from "@codemirror/language";
import { lintKeymap, setDiagnostics } from "@codemirror/lint";
import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, keymap, lineNumbers } from "@codemirror/view";
import type { Compiler } from "./compiler.ts";
import type { Program, Range, Report } from "./protocol.ts";

const MOST_COLOURED_LETTERS = 200_000;
const PAUSE_MILLISECONDS = 250;

const point = StateEffect.define<Range | undefined>();
const pointed = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(shown, { effects, docChanged, newDoc }) {
    const effect = effects.find((it) => it.is(point));
    if (!effect) return docChanged ? Decoration.none : shown;
    const [from, to] = effect.value ?? [0, 0];
    const isInside = from < to && to <= newDoc.length;
    return Decoration.set(isInside ? Decoration.mark({ class: "pointed" }).range(from, to) : []);
  },
  provide: (field) => EditorView.decorations.from(field),
});

export interface Listeners {
  run(): void;
  /** Called when typing pauses. */
  edited(): void;
}

export class Editor {
  readonly view: EditorView;
  name: string;

  constructor(compiler: Compiler, { name, text }: Program, listeners: Listeners) {
    this.name = name;
    let timer: number | undefined;
    const colours = EditorView.decorations.compute(["doc"], ({ doc }) => {
      const text = doc.sliceString(0, MOST_COLOURED_LETTERS);
      const pieces = compiler.ask("colours", { name: this.name, text });
      return Decoration.set(pieces.map(([kind, range]) => Decoration.mark({ class: kind }).range(...range)));
    });
    const run = (): boolean => {
      listeners.run();
      return true;
    };
    this.view = new EditorView({
      doc: text,
      extensions: [
        [lineNumbers(), history(), bracketMatching(), indentUnit.of("    "), colours, pointed],
        keymap.of([{ key: "Mod-Enter", run }, ...defaultKeymap, ...historyKeymap, ...lintKeymap]),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": "Program" }),
        EditorView.updateListener.of(({ docChanged }) => {
          if (!docChanged) return;
          clearTimeout(timer);
          timer = window.setTimeout(() => listeners.edited(), PAUSE_MILLISECONDS);
        }),
      ],
    });
  }

  get program(): Program {
    return { name: this.name, text: this.view.state.doc.toString() };
  }

  load({ name, text }: Program): void {
    this.name = name;
    const changes = { from: 0, to: this.view.state.doc.length, insert: text };
    this.view.dispatch({ changes, selection: { anchor: 0 } });
  }

  /** Does nothing if the text has changed since the report was asked for. */
  mark(report: Report, { text }: Program): void {
    if (text !== this.program.text) return;
    const marks = report.marks.map(({ range: [from, to], ...rest }) => ({ from, to, ...rest }));
    this.view.dispatch(setDiagnostics(this.view.state, marks));
  }

  /** Scrolls only the editor, never the page around it. */
  point(range?: Range): void {
    this.view.dispatch({ effects: point.of(range) });
    if (!range) return;
    const { scrollDOM, state } = this.view;
    const { top, bottom } = this.view.lineBlockAt(Math.min(range[0], state.doc.length));
    if (top < scrollDOM.scrollTop || bottom + 16 > scrollDOM.scrollTop + scrollDOM.clientHeight) {
      scrollDOM.scrollTop = top - scrollDOM.clientHeight / 3;
    }
  }
}
