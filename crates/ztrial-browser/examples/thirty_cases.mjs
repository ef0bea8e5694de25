// `node thirty_cases.mjs WORKERS FLAGS_FILE`: the benchmark's peer of thirty_cases.rs.
import { execSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { chromium } from "playwright-core";

const FORM = `<!doctype html><label>Name <input id=who></label>
  <button onclick="out.value = 'Hello ' + who.value">Greet</button><output id=out></output>`;
const server = createServer((_, response) => response.setHeader("content-type", "text/html").end(FORM));
await once(server.listen(0, "127.0.0.1"), "listening");
const executablePath = execSync("which chromium-headless-shell").toString().trim();
const flags = readFileSync(process.argv[3], "utf8").trim().split("\n");
const profile = mkdtempSync(`${tmpdir()}/playwright-`);
const args = [...flags, "--headless", `--user-data-dir=${profile}`, ...(process.geteuid() === 0 ? ["--no-sandbox"] : [])];

const started = performance.now();
const browser = await chromium.launch({ executablePath, args, ignoreDefaultArgs: true });
let left = 30;
async function work() {
  while (left-- > 0) {
    const context = await browser.newContext();
    const page = await context.newPage();
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
    await page.getByLabel("Name").fill("Ada");
    await page.getByRole("button", { name: "Greet" }).click();
    await page.locator("output", { hasText: "Hello Ada" }).waitFor();
    await context.close();
  }
}
await Promise.all(Array.from({ length: Number(process.argv[2]) }, work));
await browser.close();
console.log((performance.now() - started) / 1000);
server.close();
rmSync(profile, { recursive: true, maxRetries: 5 });
