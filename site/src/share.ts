// A program as the fragment of a link, which no server sees.

import type { Program } from "./protocol.ts";

const MOST_SHARED_BYTES = 1 << 20;

export async function toFragment({ name, text, inputs = "" }: Program): Promise<string> {
  const packed = new Blob([text]).stream().pipeThrough(new CompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(packed).arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  const code = base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  return `#${new URLSearchParams({ name, code, ...(inputs ? { inputs } : {}) }).toString()}`;
}

/** Undefined if the fragment holds no program. Throws if it is damaged or too large. */
export async function fromFragment(fragment: string): Promise<Program | undefined> {
  const fields = new URLSearchParams(fragment.slice(1));
  const [code, name] = [fields.get("code"), fields.get("name") ?? ""];
  if (code === null) return undefined;
  const bytes = await inflate(code.replaceAll("-", "+").replaceAll("_", "/"), MOST_SHARED_BYTES);
  return {
    name: /^\w{1,60}\.(mx|bagl|rr)$/.test(name) ? name : "shared.mx",
    text: new TextDecoder().decode(bytes),
    inputs: fields.get("inputs") ?? "",
  };
}

export async function inflate(base64: string, mostBytes: number): Promise<ArrayBuffer> {
  const letters = atob(base64);
  const packed = new Uint8Array(letters.length).map((_, at) => letters.charCodeAt(at));
  let length = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output) {
      length += chunk.length;
      if (length > mostBytes) throw new RangeError("too large");
      output.enqueue(chunk);
    },
  });
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream.pipeThrough(limit)).arrayBuffer();
}
