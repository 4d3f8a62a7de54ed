// The built site in Chromium, used as a person would use it.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import type { Page } from "playwright-core";
import { serve } from "../build/server.ts";
import { SITE, examples } from "../build/site.ts";
import { EXAMPLES, launch, matrixc } from "./support.ts";

const [browser, { server, url }] = await Promise.all([launch(), serve(SITE, 0)]);
const FILES = `${pathToFileURL(SITE).href}/`;
const faults: string[] = [];

after(async () => {
  await browser.close();
  server.close();
});

async function visit(address: string, width = 1280): Promise<Page> {
  await Promise.all(browser.contexts().map((context) => context.close()));
  const page = await browser.newPage({ viewport: { width, height: 800 } });
  page.setDefaultTimeout(20_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on(
    "request",
    (request) =>
      [url, FILES, "blob:", "data:"].some((home) => request.url().startsWith(home)) ||
      faults.push(request.url()),
  );
  await page.goto(address);
  return page;
}

async function write(page: Page, text: string): Promise<void> {
  await page.locator(".cm-content").first().click();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.insertText(text);
}

async function playground(text: string): Promise<Page> {
  const page = await visit(url);
  await printed(page);
  await write(page, text);
  return page;
}

const printed = (page: Page): Promise<string | null> =>
  page.locator("[data-state=done] .printed").textContent();
const sees = (page: Page, selector: string, text: string | RegExp): Promise<void> =>
  page.locator(selector, { hasText: text }).first().waitFor();
const click = (page: Page, name: string): Promise<void> =>
  page.locator("button").getByText(name, { exact: true }).first().click();

test("every example prints what matrixc does, from file://", async () => {
  const page = await visit(`${FILES}index.html`);
  await printed(page);
  assert.deepEqual(
    [await page.locator("figure svg").count(), await page.locator("figure canvas").count()],
    [2, 1],
  );
  for (const name of Object.keys(examples()).filter((name) => !name.includes("/"))) {
    await page.getByLabel("Example").selectOption(name);
    assert.equal(await printed(page), matrixc(EXAMPLES, "run", name, "--engine", "vm").stdout, name);
  }
});

test("an edit runs, and a shape error shows while typing", async () => {
  const page = await playground("let A = {{1, 2, 3}, {4, 5, 6}};\nprint(sum(A * A'));");
  await page.keyboard.press("ControlOrMeta+Enter");
  assert.match((await printed(page)) ?? "", / = 155\n$/);
  await write(page, "let A = {{1, 2, 3}, {4, 5, 6}};\nprint(sum(A * A));");
  await sees(page, ".problems", "cannot multiply Matrix<2x3> by Matrix<2x3>");
  await sees(page, ".cm-lintRange-error", "*");
});

test("an endless run stops, and the next one works", async () => {
  const page = await playground('print("begun"); scalar x; while x >= 0 { x += 1; } print(x);');
  await click(page, "Run");
  await sees(page, ".printed", "begun");
  await click(page, "Stop");
  await sees(page, ".output", "Stopped.");
  await write(page, "output x = 6 * 7;");
  await click(page, "Run");
  assert.equal(await printed(page), "x = 42\n");
});

test("the scanner shows each matching rule, and the keys move it", async () => {
  const page = await playground("input scalar x;");
  await click(page, "Scanner");
  await sees(page, ".action", "INPUT wins: it ties with IDENTIFIER");
  assert.deepEqual(await page.locator("td:nth-child(3)").allTextContents(), ["5", "5", "2", "1"]);
  for (const key of ["Space", "ArrowRight", "ArrowRight", "ArrowLeft"]) await page.keyboard.press(key);
  await sees(page, ".pointed", "scalar");
});

test("the parser steps through a conflict and through recovery", async () => {
  const page = await playground("1 + 2 * 3;\ny = * 4;");
  await click(page, "Parser");
  await click(page, "Next error");
  const actions = [];
  for (let step = 0; step < 7; step += 1) {
    actions.push(/^\w+ [^\s:]+/.exec((await page.locator(".action").textContent()) ?? "")?.[0]);
    await page.keyboard.press("ArrowRight");
  }
  assert.deepEqual(actions, [
    "Reject *",
    "Pop =",
    "Pop Expr",
    "Shift error",
    "Discard *",
    "Discard NUMBER",
    "Shift ;",
  ]);
  await page.keyboard.press("End");
  await sees(page, ".action", "Accept");
  await click(page, "Next conflict");
  await sees(page, ".conflict", /%left '\*'.* binds tighter .*%left '\+'.*says shift/);
  assert.deepEqual(await page.locator(".cells b").allTextContents(), [
    "start",
    "Statements",
    "Expr",
    "+",
    "Expr",
    "*",
  ]);
  await page.locator(".action a").click();
  await sees(page, "#states .items", "Expr → Expr * • Expr");
});

test("a link shares a program, whose text stays text in every view", async () => {
  const markup = "<img id=planted src=x> é😀";
  let page = await playground(`input scalar x = 2; print("${markup}", x * 1 + x); // ${markup}`);
  await click(page, "Share");
  await page.waitForURL(/#name=/);
  page = await visit(page.url());
  assert.equal(await printed(page), `${markup} 4\n`);
  for (const view of ["Shapes", "Code", "Why", "Cost", "Graph", "Scanner", "Parser"]) {
    await click(page, view);
    await page.locator("#panel > *").first().waitFor();
    assert.equal(await page.locator("#planted").count(), 0, view);
    if (view === "Graph")
      await page.locator(".graph img").evaluate((image: HTMLImageElement) => image.decode());
  }
  await sees(await visit(`${url}#code=damaged`), "[role=status]", "The link is damaged");
});

test("the manual's examples can be edited and run, and print what it says", async () => {
  const page = await visit(`${FILES}grammar.html`);
  await sees(page, "#grammar td", "Expr → Expr + Expr");
  let count = 0;
  for (const name of readdirSync(join(SITE, "docs")).filter((name) => name.endsWith(".html"))) {
    const markup = readFileSync(join(SITE, "docs", name), "utf8");
    assert.doesNotMatch(markup, /<p>&lt;!--/, name);
    if (!markup.includes('class="expected"')) continue;
    await page.goto(`${FILES}docs/${name}`);
    await page.locator(".cm-editor").first().waitFor();
    const example = await page.locator(".example:has(.expected:not(.error))").first().elementHandle();
    const expected = await example.$eval(".expected", (block) => block.textContent);
    await (await example.waitForSelector(".primary")).click();
    assert.equal(await printed(page), expected, name);
    count += 1;
  }
  assert.ok(count > 0);
  await write(page, "print(missing);");
  await sees(page, ".cm-lintRange-error", "missing");
});

test("no page is wider than a phone", async () => {
  for (const name of ["index.html", "grammar.html", "states.html", "docs/language.html"]) {
    const page = await visit(url + name, 360);
    await page.locator("main :is(figure, table)").first().waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, name);
  }
});

test("the download is under 1.5 MB gzipped", (context) => {
  const files = readdirSync(SITE).filter((name) => name !== "docs");
  const bytes = files.reduce((sum, name) => sum + gzipSync(readFileSync(join(SITE, name))).length, 0);
  context.diagnostic(`${bytes} bytes`);
  assert.ok(bytes < 1_500_000);
});

test("no page failed, or loaded anything from elsewhere", () => assert.deepEqual(faults, []));
