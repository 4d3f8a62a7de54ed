// The README and docs/*.md as pages. A fence that names a notation becomes an example that runs.

import MarkdownIt from "markdown-it";
import { readFileSync, readdirSync } from "node:fs";
import { join, posix } from "node:path";
import { escapeHtml, frame } from "./page.ts";
import { REPOSITORY } from "./tools.ts";

const EXTENSIONS: Record<string, string> = { matrixlang: "mx", bagl: "bagl", rrvm: "rr" };

type Token = ReturnType<InstanceType<typeof MarkdownIt>["parse"]>[number];

function pageName(source: string): string {
  return source === "README.md" ? "index.html" : posix.basename(source).replace(/\.md$/, ".html");
}

/** As code hosts make them, so that one link serves there and here. */
function anchor(heading: string): string {
  return heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N}_ -]/gu, "")
    .replaceAll(" ", "-");
}

/** A link to a file that the site lacks becomes plain text. */
function relink(inline: Token[], source: string, sources: string[]): void {
  let opening: Token | undefined;
  for (const token of inline) {
    if (token.type === "image") token.attrSet("src", posix.basename(String(token.attrGet("src"))));
    if (token.type === "link_close" && opening) token.tag = opening.tag;
    if (token.type !== "link_open") continue;
    opening = token;
    const [path = "", fragment] = String(token.attrGet("href")).split("#");
    if (!path || /^https?:/.test(path)) continue;
    const target = posix.join(posix.dirname(source), path);
    if (sources.includes(target)) token.attrSet("href", pageName(target) + (fragment ? `#${fragment}` : ""));
    else [token.tag, token.attrs] = ["span", null];
  }
}

function render(source: string, sources: string[]): { title: string; markup: string } {
  const markdown = new MarkdownIt();
  // With HTML off, a comment would show as text.
  const text = readFileSync(join(REPOSITORY, source), "utf8").replace(/^<!--.*-->$/gm, "");
  const tokens = markdown.parse(text, {});
  const notation = (token?: Token): string | undefined =>
    token?.type === "fence" ? EXTENSIONS[token.info.trim()] : undefined;
  const isResult = (token?: Token): token is Token =>
    token?.type === "fence" && /^(output|error)\b/.test(token.info);
  const headings: string[] = [];
  tokens.forEach((token, index) => {
    relink(token.children ?? [], source, sources);
    if (token.type !== "heading_open") return;
    headings.push(tokens[index + 1]?.content ?? "");
    token.attrSet("id", anchor(headings.at(-1) ?? ""));
  });
  const block = (token: Token, classes = ""): string =>
    `<pre class="${classes}">${escapeHtml(token.content)}</pre>\n`;
  const { rules } = markdown.renderer;
  rules.table_open = () => '<div class="scroll"><table>';
  rules.table_close = () => "</table></div>";
  rules.fence = (_, index) => {
    const [previous, token, next] = [tokens[index - 1], tokens[index], tokens[index + 1]];
    if (!token || (notation(previous) && isResult(token))) return "";
    const extension = notation(tokens[index]);
    if (!extension) return block(token);
    const result = isResult(next)
      ? block(next, next.info.startsWith("error") ? "expected problem error" : "expected")
      : "";
    return `<div class="example" data-name="example.${extension}">${block(token)}${result}</div>\n`;
  };
  const title = source === "README.md" ? "Overview" : (headings[0] ?? source).replaceAll("`", "");
  return { title, markup: markdown.renderer.render(tokens, markdown.options, {}) };
}

/** Each page by its file's name. They are listed in the order of the README's table. */
export function manualPages(): Map<string, string> {
  const readme = readFileSync(join(REPOSITORY, "README.md"), "utf8");
  const rank = (source: string): number => readme.lastIndexOf(`(${source})`) >>> 0;
  const docs = readdirSync(join(REPOSITORY, "docs")).filter((name) => name.endsWith(".md"));
  const sources = ["README.md", ...docs.map((name) => `docs/${name}`).sort((a, b) => rank(a) - rank(b))];
  const pages = sources.map((source) => ({ name: pageName(source), ...render(source, sources) }));
  return new Map(
    pages.map(({ name, title, markup }) => {
      const links = pages.map(
        (page) =>
          `<a href="${page.name}"${page.name === name ? ' aria-current="page"' : ""}>${escapeHtml(page.title)}</a>`,
      );
      const body = `<nav aria-label="Manual">${links.join("")}</nav>\n<article>\n${markup}</article>`;
      return [name, frame({ id: "manual", title, root: "../", markup: body })];
    }),
  );
}
