// The grammars, as VS Code's own engine reads them.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { createOnigScanner, createOnigString, loadWASM } from "vscode-oniguruma";
import { Registry, parseRawGrammar } from "vscode-textmate";

const wasm = readFileSync(createRequire(__filename).resolve("vscode-oniguruma/release/onig.wasm"));
const registry = new Registry({
  onigLib: loadWASM(wasm).then(() => ({ createOnigScanner, createOnigString })),
  loadGrammar: (scope) => {
    const path = join(__dirname, "../syntaxes", `${scope.replace("source.", "")}.json`);
    return Promise.resolve(parseRawGrammar(readFileSync(path, "utf8"), path));
  },
});

/** Each coloured part of a line, with the first word of its scope. */
async function colours(notation: string, line: string): Promise<string[]> {
  const tokens = (await registry.loadGrammar(`source.${notation}`))?.tokenizeLine(line, null).tokens ?? [];
  return tokens.flatMap(({ startIndex, endIndex, scopes }) =>
    scopes.slice(1, 2).map((scope) => `${line.slice(startIndex, endIndex)}:${scope.split(".", 1).join()}`),
  );
}

test("every reserved word and operator of the scanner is coloured", async () => {
  const rules = readFileSync(join(__dirname, "../../../crates/syntax/grammar/tokens.l"), "utf8");
  const found = [...rules.matchAll(/^[A-Z_]+ +(both|matrixlang|bagl) +('.*')$/gm)];
  assert.ok(found.length > 50);
  for (const [, owner = "", spellings = ""] of found) {
    const words = spellings.split(" ").map((word) => word.slice(1, -1));
    for (const word of words.filter((word) => !"()[]{},;:".includes(word))) {
      for (const notation of owner === "both" ? ["matrixlang", "bagl"] : [owner]) {
        assert.notDeepEqual(await colours(notation, word), [], `${word} in ${notation}`);
      }
    }
  }
});

test("primes, ranges and comments are told apart", async () => {
  assert.deepEqual(await colours("matrixlang", "A'[0..n1] // x'"), [
    "':keyword",
    "0:constant",
    "..:keyword",
    "// x':comment",
  ]);
  assert.deepEqual(await colours("bagl", "['n] // x"), ["'n:entity", "// x:comment"]);
  assert.deepEqual(await colours("rrvm", "PUSH i8 -3 # x"), [
    "PUSH:keyword",
    "i8:storage",
    "-3:constant",
    "# x:comment",
  ]);
});
