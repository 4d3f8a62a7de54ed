// Finds the tools that the site is built with, and installs those that are missing.

import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const REPOSITORY = fileURLToPath(new URL("../..", import.meta.url));
export const TARGET = resolve(REPOSITORY, process.env.CARGO_TARGET_DIR ?? "target");
const WASM = "wasm32-unknown-unknown";
export const MODULE = join(TARGET, WASM, "web", "matrixlang_web.wasm");
const CONDA_RUST = "1.96";
/** For the compiler's recursive walks. The browser's own stack ends sooner. */
const STACK_BYTES = 16 << 20;

export function succeeds(command: string, ...parameters: string[]): boolean {
  return spawnSync(command, parameters, { stdio: "inherit", cwd: REPOSITORY }).status === 0;
}

function hasWasm(env: NodeJS.ProcessEnv): boolean {
  const { status, stdout } = spawnSync("rustc", ["--print", "target-libdir", "--target", WASM], {
    env,
    cwd: REPOSITORY,
    encoding: "utf8",
  });
  return status === 0 && existsSync(stdout.trim());
}

/** An environment whose Rust builds for WebAssembly: the usual one, or else conda-forge's. */
export function toolchain(): NodeJS.ProcessEnv {
  // An empty variable counts as unset.
  const cache = process.env.XDG_CACHE_HOME?.trim() ? process.env.XDG_CACHE_HOME : join(homedir(), ".cache");
  const prefix = resolve(cache, "matrixlang", "rust-wasm32");
  const conda = { ...process.env, PATH: [join(prefix, "bin"), process.env.PATH].join(delimiter) };
  const ready = [process.env, conda].find(hasWasm);
  if (ready) return ready;
  console.log(`Installing Rust's ${WASM} target`);
  if (succeeds("rustup", "target", "add", WASM) && hasWasm(process.env)) return process.env;
  const packages = [`rust=${CONDA_RUST}`, `rust-std-${WASM}=${CONDA_RUST}`];
  const options = ["--quiet", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
  for (const installer of ["micromamba", "mamba", "conda"]) {
    // They refuse the folder that an interrupted run has left.
    rmSync(prefix, { recursive: true, force: true });
    if (succeeds(installer, "create", ...options, ...packages) && hasWasm(conda)) return conda;
  }
  throw new Error(
    `the site needs Rust's ${WASM} target, and none of rustup, micromamba, mamba and conda could install it`,
  );
}

export function buildModule(): void {
  const cargo = ["rustc", "--package", "matrixlang-web", "--target", WASM, "--profile", "web"];
  execFileSync("cargo", [...cargo, "--", `-Clink-arg=-zstack-size=${STACK_BYTES}`], {
    cwd: REPOSITORY,
    env: toolchain(),
    stdio: "inherit",
  });
}
