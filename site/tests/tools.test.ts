// The installs of a first run, against stand-ins for the installers.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { chromium } from "playwright-core";
import { toolchain } from "../build/tools.ts";
import { chromiumPath } from "./support.ts";

/** Leaves only these shell scripts on the path, and returns their folder. They know it as `$FOLDER`. */
function machine(context: TestContext, scripts: Record<string, string>): string {
  const [folder, before] = [mkdtempSync(join(tmpdir(), "matrixlang-")), process.env];
  for (const [name, script] of Object.entries(scripts))
    writeFileSync(join(folder, name), `#!/bin/sh\nPATH=/usr/bin:/bin\n${script}\n`, { mode: 0o755 });
  symlinkSync("/usr/bin/env", join(folder, "env"));
  process.env = { PATH: folder, FOLDER: folder, XDG_CACHE_HOME: folder };
  context.after(() => {
    process.env = before;
    rmSync(folder, { recursive: true });
  });
  return folder;
}

const RUSTC = 'echo "$FOLDER/std"';

test("rustup adds the target where it can", (context) => {
  const folder = machine(context, { rustc: RUSTC, rustup: 'mkdir "$FOLDER/std"' });
  assert.equal(toolchain().PATH, folder);
});

test("conda-forge serves where rustup cannot, also after an interrupted install", (context) => {
  const conda = 'test ! -e "$5" && mkdir -p "$5/bin" "$FOLDER/std" && cp "$FOLDER/rustc" "$5/bin"';
  const folder = machine(context, { rustc: RUSTC, rustup: "false", conda });
  const prefix = join(folder, "matrixlang", "rust-wasm32");
  mkdirSync(prefix, { recursive: true });
  assert.equal(toolchain().PATH, `${prefix}/bin:${folder}`);
});

test("an installer that leaves no target is an error", (context) => {
  machine(context, { rustc: RUSTC, rustup: "true", micromamba: "true" });
  assert.throws(toolchain, /needs Rust's wasm32-unknown-unknown target/);
});

test("a missing Chromium is installed", { skip: existsSync(chromium.executablePath()) }, (context) => {
  const install = 'case "$*" in *install*chromium) touch "$FOLDER/chromium";; esac';
  const folder = machine(context, { "apt-get": install, npx: install });
  assert.equal(chromiumPath(), join(folder, "chromium"));
  process.env.CHROMIUM = join(folder, "absent");
  assert.throws(chromiumPath, /does not exist/);
});
