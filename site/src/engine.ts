// The compiler as the page holds it: at hand for what is always quick, and in workers for the rest.

import { Compiler } from "./compiler.ts";
import type { Answers, FromWorker, Program } from "./protocol.ts";
import { inflate } from "./share.ts";

/** Written by the build. A page under file:// may load scripts, but may fetch nothing. */
declare const MATRIXLANG: { module: string; worker: string; examples: Record<string, string> };

export const examples = MATRIXLANG.examples;
const module = inflate(MATRIXLANG.module, Infinity).then((bytes) => WebAssembly.compile(bytes));
const workerUrl = URL.createObjectURL(new Blob([MATRIXLANG.worker], { type: "text/javascript" }));

export const nearby: Promise<Compiler> = module.then((compiled) => Compiler.start(compiled));

export type Outcome<Answer> = { answer: Answer } | { failure: string } | { stopped: true };

/** Works on one request at a time: a new one stops the one before. */
export class Engine {
  private worker?: Worker;
  private settle?: (outcome: Outcome<never>) => void;

  async ask<Name extends keyof Answers>(
    ask: Name,
    program: Program,
    print?: (text: string) => void,
  ): Promise<Outcome<Answers[Name]>> {
    const compiled = await module;
    this.stop();
    const worker = (this.worker ??= new Worker(workerUrl));
    return new Promise((resolve) => {
      this.settle = resolve;
      const finish = (outcome: Outcome<Answers[Name]>): void => {
        this.settle = undefined;
        resolve(outcome);
      };
      worker.onerror = (event) => finish({ failure: event.message || "the worker did not start" });
      worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
        if ("printed" in data) print?.(data.printed);
        else finish(data as Outcome<Answers[Name]>);
      };
      worker.postMessage({ module: compiled, ask, program: { ...program, imports: examples } });
    });
  }

  stop(): void {
    if (!this.settle || !this.worker) return;
    this.worker.onmessage = null;
    this.worker.terminate();
    this.settle({ stopped: true });
    this.worker = this.settle = undefined;
  }
}
