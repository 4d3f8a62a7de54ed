// Runs before the first paint, so that a chosen theme does not flash.

import { recall, remember } from "./storage.ts";

const root = document.documentElement;
root.style.colorScheme = recall("theme") ?? "";

addEventListener("DOMContentLoaded", () => {
  document.getElementById("theme")?.addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.style.colorScheme = root.style.colorScheme ? "" : system === "dark" ? "light" : "dark";
    remember("theme", root.style.colorScheme);
  });
});
