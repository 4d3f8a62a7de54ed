// The WebAssembly module against the command line, without a browser.

import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { examples } from "../build/site.ts";
import { MODULE, REPOSITORY } from "../build/tools.ts";
import { Compiler } from "../src/compiler.ts";
import { EXAMPLES, matrixc } from "./support.ts";

const module = await WebAssembly.compile(readFileSync(MODULE));
const compiler = await Compiler.start(module);
const imports = examples();

function run(text: string, name = "p.mx", inputs = ""): { stdout: string; stderr: string } {
  let stdout = "";
  const { report } = compiler.ask("run", { name, text, inputs }, (printed) => (stdout += printed));
  return { stdout, stderr: report.text };
}

function agreeToRounding(got: string, wanted: string): boolean {
  const [words, others] = [got.split(/\s+/), wanted.split(/\s+/)];
  const agrees = (word: string, at: number): boolean =>
    word === others[at] || Math.abs(Number(word) - Number(others[at])) <= 1e-10;
  return words.length === others.length && words.every(agrees);
}

test("the cases print what matrixc prints, errors included", () => {
  let count = 0;
  for (const kind of readdirSync(join(REPOSITORY, "tests/cases")).filter((name) => !name.includes("."))) {
    const folder = join(REPOSITORY, "tests/cases", kind);
    const names = readdirSync(folder);
    for (const name of names.filter((name) => /\.(mx|ml|bagl|rr)$/.test(name))) {
      const text = readFileSync(join(folder, name), "utf8");
      if (/import "|Run: /.test(text)) continue;
      const [got, wanted] = [run(text, name), matrixc(folder, "run", name, "--engine", "vm")];
      // A case that is judged within a tolerance may print rounding errors, which differ between machines.
      const isInexact = names.includes(name.replace(/\w+$/, "json"));
      if (!isInexact || !agreeToRounding(got.stdout, wanted.stdout)) assert.deepEqual(got, wanted, name);
      count += 1;
    }
  }
  assert.ok(count > 100);
});

test("each example's costs by line add up, and its graph can be drawn", () => {
  for (const [name, text] of Object.entries(imports)) {
    const [cost, graph] = [
      compiler.ask("cost", { name, text, imports }).view,
      compiler.ask("graph", { name, text, imports }).view,
    ];
    assert.ok(cost && graph && "svg" in graph && !graph.svg.includes('NaN"'), name);
    for (const { total, lines } of [cost.before, cost.after]) {
      assert.ok(Math.abs(lines.reduce((sum, line) => sum + line.count, 0) - total) <= 1e-9 * total, name);
    }
  }
});

test("the code and the graph are those of the command line", () => {
  const [name, folder] = ["kalman.mx", mkdtempSync(join(tmpdir(), "matrixlang-"))];
  const program = { name, text: imports[name] ?? "", imports };
  const [before, after, stack] = ["--tac", "--optimize", "--target"].map(
    (flag) => matrixc(EXAMPLES, name, flag).stdout,
  );
  assert.deepEqual(compiler.ask("code", program).view, { before, after, stack });
  const [svg, dot] = ["g.svg", "g.dot"].map((file) => {
    matrixc(EXAMPLES, name, "--graph", join(folder, file));
    return readFileSync(join(folder, file), "utf8");
  });
  rmSync(folder, { recursive: true });
  assert.deepEqual(compiler.ask("graph", program).view, { svg, dot });
});

test("sizes and indices beyond 32 bits never wrap around", () => {
  assert.match(run("print(sum(ones(4294967297)));").stderr, /p.mx:1:11.*too large/);
  assert.match(run("input int i = 4294967296; let v = {1, 2}; print(v[i]);").stderr, /4294967296/);
  assert.match(run("input const n = 2; print(n);", "p.mx", "n=4294967298").stdout, /4294967298|4.29497e\+09/);
});

test("inputs are read, and bad ones named", () => {
  const text = "input scalar x = 1; output y = 2 * x;";
  assert.equal(run(text, "p.mx", "x=4").stdout, "y = 8\n");
  assert.match(run(text, "p.mx", "x=four").stderr, /'x=four'/);
  assert.match(run(text, "p.mx", "z=1").stderr, /no input named 'z'/);
});

test("marks count as JavaScript does", () => {
  const text = "\ufeff/* é😀\ud800 */ print(missing);";
  const marks = compiler.ask("check", { name: "p.mx", text }).report.marks;
  assert.deepEqual(
    marks.map(({ range }) => text.slice(...range)),
    ["missing"],
  );
});

test("endless printing and deep nesting are refused", async () => {
  assert.match(run("while true { print(1); }").stderr, /at most 20,000 lines/);
  const [doomed, text] = [await Compiler.start(module), `print(${"-".repeat(19_000)}1);`];
  assert.throws(() => doomed.ask("run", { name: "p.mx", text }), /nested too deeply/);
});
