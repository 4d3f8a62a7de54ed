// The command line that the page is compared with, and a browser to show it in.

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";
import { REPOSITORY, TARGET, succeeds } from "../build/tools.ts";

/** What `matrixc` writes to standard output and to standard error. */
export function matrixc(folder: string, ...parameters: string[]): { stdout: string; stderr: string } {
  const { stdout, stderr, error } = spawnSync(join(TARGET, "debug", "matrixc"), parameters, {
    cwd: folder,
    encoding: "utf8",
  });
  if (error) throw error;
  return { stdout, stderr };
}

export const EXAMPLES = join(REPOSITORY, "examples");

function findChromium(): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const onPath = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  return [process.env.CHROMIUM ?? "", ...onPath, chromium.executablePath()].find((path) => existsSync(path));
}

/** Installs it if need be: from the system's packages as root, and otherwise Playwright's own. */
export function chromiumPath(): string {
  const chosen = process.env.CHROMIUM;
  if (chosen && !existsSync(chosen)) throw new Error(`CHROMIUM is '${chosen}', which does not exist`);
  if (!findChromium() && process.getuid?.() === 0 && succeeds("apt-get", "update", "-qq"))
    succeeds("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-qqy", "chromium");
  if (!findChromium()) succeeds("npx", "playwright-core", "install", "chromium");
  const found = findChromium();
  if (!found) throw new Error("the tests need Chromium: install it, or set CHROMIUM to its path");
  return found;
}

export async function launch(): Promise<Browser> {
  return chromium.launch({ executablePath: chromiumPath(), args: ["--disable-gpu", "--disable-quic"] });
}
