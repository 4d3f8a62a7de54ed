// Answers requests away from the page, so that a long one can be stopped.

import { Compiler } from "./compiler.ts";
import type { Answers, FromWorker, Program } from "./protocol.ts";

let compiler: Promise<Compiler> | undefined;

onmessage = async ({
  data,
}: MessageEvent<{ module: WebAssembly.Module; ask: keyof Answers; program: Program }>) => {
  const send = (message: FromWorker): void => postMessage(message);
  try {
    compiler ??= Compiler.start(data.module);
    send({ answer: (await compiler).ask(data.ask, data.program, (printed) => send({ printed })) });
  } catch (error) {
    compiler = undefined;
    send({ failure: error instanceof Error ? error.message : String(error) });
  }
};
