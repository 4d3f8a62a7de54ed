// The frame that every page shares.

import MarkdownIt from "markdown-it";

export const escapeHtml = (text: string): string => new MarkdownIt("zero").utils.escapeHtml(text);

/** The browser itself then refuses whatever lies elsewhere. */
const POLICY =
  "default-src 'none'; script-src 'self' file: 'wasm-unsafe-eval'; style-src 'self' file: 'unsafe-inline'; img-src 'self' file: blob: data:; worker-src blob:";

export interface Page {
  id: string;
  title: string;
  /** The way back to the top of the site. */
  root: string;
  markup: string;
}

export function frame({ id, title, root, markup }: Page): string {
  const link = (page: string, href: string, label: string): string =>
    `<a href="${root}${href}"${page === id ? ' aria-current="page"' : ""}>${label}</a>`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<title>${escapeHtml(title)} · MatrixLang</title>
<link rel="icon" href="${root}icon.svg">
<link rel="stylesheet" href="${root}site.css">
<script src="${root}theme.js"></script>
<script defer src="${root}compiler.js"></script>
<script defer src="${root}main.js"></script>
</head>
<body>
<header>
<a class="brand" href="${root}index.html"><img src="${root}icon.svg" alt="MatrixLang"><span aria-hidden="true">MatrixLang</span></a>
<nav aria-label="Site">
${link("playground", "index.html", "Playground")}
${link("manual", "docs/index.html", "Manual")}
${link("grammar", "grammar.html", "Grammar")}
${link("states", "states.html", "States")}
</nav>
<button type="button" id="theme" aria-label="Switch between light and dark">◐</button>
</header>
<main id="${id}">
${markup}
</main>
</body>
</html>
`;
}
