// One instance of the WebAssembly module, called synchronously.

import type { Answers, Program } from "./protocol.ts";

interface Exports {
  memory: WebAssembly.Memory;
  respond(length: number): void;
}

/** In the order of `Channel` in crates/web. */
const CHANNELS = ["answer", "printed", "panic"] as const;

export class Compiler {
  private exports!: Exports;
  private request = new Uint8Array();
  private listener: (channel: (typeof CHANNELS)[number] | undefined, text: string) => void = () => undefined;

  static async start(module: WebAssembly.Module): Promise<Compiler> {
    const compiler = new Compiler();
    // Addresses arrive as signed numbers.
    const bytes = (start: number, length: number): Uint8Array =>
      new Uint8Array(compiler.exports.memory.buffer, start >>> 0, length);
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    const host = {
      fill: (target: number) => bytes(target, compiler.request.length).set(compiler.request),
      receive: (channel: number, start: number, length: number) =>
        compiler.listener(CHANNELS[channel], decoder.decode(bytes(start, length))),
    };
    compiler.exports = (await WebAssembly.instantiate(module, { host })).exports as unknown as Exports;
    return compiler;
  }

  /** An instance that has thrown cannot be used again. */
  ask<Name extends keyof Answers>(
    ask: Name,
    program?: Program,
    print?: (text: string) => void,
  ): Answers[Name] {
    const received = { answer: "", panic: "" };
    this.listener = (channel, text) => {
      if (channel === "printed") print?.(text);
      else if (channel) received[channel] = text;
    };
    const wellFormed = (_key: string, value: unknown): unknown =>
      typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\ufffd") : value;
    this.request = new TextEncoder().encode(JSON.stringify({ ...program, ask }, wellFormed));
    try {
      this.exports.respond(this.request.length);
    } catch (trap) {
      throw new Error(explain(trap, received.panic), { cause: trap });
    }
    return JSON.parse(received.answer) as Answers[Name];
  }
}

function explain(trap: unknown, panic: string): string {
  if (panic && !panic.includes("overflow")) return `the compiler failed: ${panic}`;
  const isTooDeep = /stack|recursion|out of bounds/i.test(String(trap));
  const lack = isTooDeep
    ? "is nested too deeply for a browser's stack"
    : "needs more memory than a browser gives";
  return `the program ${lack}; try it with matrixc`;
}
