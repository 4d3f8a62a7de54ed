// Builds the whole site into target/site.

import { type BuildOptions, buildSync } from "esbuild";
import { copyFileSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deflateSync } from "node:zlib";
import { manualPages } from "./manual.ts";
import { frame } from "./page.ts";
import { MODULE, REPOSITORY, TARGET } from "./tools.ts";

export const SITE = join(TARGET, "site");

/** The examples that need no data file, and the files that they import. */
export function examples(): Record<string, string> {
  const folder = join(REPOSITORY, "examples");
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) =>
    /\.(mx|bagl|rr)$/.test(name),
  );
  const programs = names
    .sort()
    .map((name) => [name.replaceAll("\\", "/"), readFileSync(join(folder, name), "utf8")] as const);
  return Object.fromEntries(programs.filter(([, text]) => !/^\/\/ Run: .*--in /m.test(text)));
}

export function buildSite(): void {
  const docs = join(SITE, "docs");
  rmSync(SITE, { recursive: true, force: true });
  mkdirSync(docs, { recursive: true });
  // Plain scripts, since a page under file:// cannot load modules.
  const options: BuildOptions = {
    absWorkingDir: join(REPOSITORY, "site"),
    bundle: true,
    minify: true,
    format: "iife",
  };
  buildSync({
    ...options,
    outdir: SITE,
    entryPoints: { main: "src/main.ts", theme: "src/theme.ts", site: "styles/site.css" },
  });
  const worker = buildSync({ ...options, entryPoints: ["src/worker.ts"], write: false }).outputFiles[0]?.text;
  const module = deflateSync(readFileSync(MODULE), { level: 9 }).toString("base64");
  writeFileSync(
    join(SITE, "compiler.js"),
    `const MATRIXLANG = ${JSON.stringify({ module, worker, examples: examples() })};\n`,
  );
  copyFileSync(join(REPOSITORY, "site", "icon.svg"), join(SITE, "icon.svg"));

  const markup = '<p class="note">Starting the compiler, which needs JavaScript and WebAssembly…</p>';
  for (const [name, title] of Object.entries({ index: "Playground", grammar: "Grammar", states: "States" })) {
    writeFileSync(join(SITE, `${name}.html`), frame({ id: title.toLowerCase(), title, root: "", markup }));
  }
  for (const [name, page] of manualPages()) writeFileSync(join(docs, name), page);
  for (const name of readdirSync(join(REPOSITORY, "docs")).filter((name) => /\.(png|svg)$/.test(name))) {
    copyFileSync(join(REPOSITORY, "docs", name), join(docs, name));
  }
}
