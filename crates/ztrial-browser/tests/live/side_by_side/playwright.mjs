// Runs the cases of `pages/` under Playwright, so that their outcomes can be compared with ztrial's.
//
//     node playwright.mjs EXECUTABLE < cases.json
//
// The input is an array of `{name, url, steps, limits}`, with a limit in milliseconds for each step.
// The output is an array of `{failsAt, message}` in the same order. `failsAt` counts from 1. It is
// null if every step passed, and 0 if the case's page did not open.

import { readFile } from "node:fs/promises";
import { json } from "node:stream/consumers";
import { chromium, expect } from "playwright/test";

const WORKERS = 4;
const VIEWPORT = { width: 1280, height: 720 };
const ARGS = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];
// How long after its limit a step is given up. Some calls, such as `evaluate`, take no timeout.
const GRACE_MS = 5000;

/** A mistake in the corpus. It ends the script, so that it cannot pass for a failing step. */
class BadStep extends Error {}

function lookUp(table, key, what) {
  if (!Object.hasOwn(table, key)) throw new BadStep(`unknown ${what}: ${key}`);
  return table[key];
}

function regExp(source) {
  try {
    return new RegExp(source);
  } catch (error) {
    throw new BadStep(error.message);
  }
}

function integer(word) {
  if (!/^-?\d+$/.test(word)) throw new BadStep(`not an integer: ${word}`);
  return Number(word);
}

const boolean = (word) => lookUp({ true: true, false: false }, word, "boolean");

const escaped = (literal) => literal.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");

/** `whole`, `~part` or `/pattern/`. A part becomes a pattern, since Playwright's parts ignore case. */
function text(spec) {
  if (spec.startsWith("~")) return regExp(escaped(spec.slice(1)));
  if (/^\/.+\/$/s.test(spec)) return regExp(spec.slice(1, -1));
  return spec;
}

/** The same for `hasText`, which has no `exact`. */
function pattern(spec) {
  const wanted = text(spec);
  return wanted instanceof RegExp ? wanted : regExp(`^\\s*${escaped(wanted)}\\s*$`);
}

const PARTS = {
  css: (scope, selector) => scope.locator(`css=${selector}`),
  text: (scope, spec) => scope.getByText(text(spec), { exact: true }),
  role: (scope, role, name) => scope.getByRole(role, { name, exact: true }),
  label: (scope, spec) => scope.getByLabel(text(spec), { exact: true }),
  test_id: (scope, id) => scope.getByTestId(id),
  with_text: (scope, spec) => scope.filter({ hasText: pattern(spec) }),
  nth: (scope, index) => scope.nth(integer(index)),
  last: (scope) => scope.last(),
  frame: (scope, selector) => scope.frameLocator(`css=${selector}`),
};

function locate(page, locator) {
  const parts = locator.split(" >> ").map((part) => part.split(/=(.*)/s));
  let scope = page;
  while (parts.length > 0) {
    const [kind, value] = parts.shift();
    const named = kind === "role" && parts[0]?.[0] === "named";
    const name = named ? text(parts.shift()[1]) : undefined;
    scope = lookUp(PARTS, kind, "locator part")(scope, value, name);
  }
  return scope;
}

/** Clicks, and gives what `waiting` was started for. */
async function clickFor(waiting, locator) {
  const [caused] = await Promise.all([waiting, locator.click()]);
  return caused;
}

// Each verb gets the state of the run (`page`, `firstPage`, `at`, `expect`), then the step's arguments.
const ACTIONS = {
  click: ({ at }, l) => at(l).click(),
  double_click: ({ at }, l) => at(l).dblclick(),
  right_click: ({ at }, l) => at(l).click({ button: "right" }),
  hover: ({ at }, l) => at(l).hover(),
  check: ({ at }, l) => at(l).check(),
  uncheck: ({ at }, l) => at(l).uncheck(),
  fill: ({ at }, l, value) => at(l).fill(value),
  press: ({ at }, l, keys) => at(l).press(keys),
  select: ({ at }, l, option) => at(l).selectOption(option),
  focus: ({ at }, l) => at(l).focus(),
  drag_to: ({ at }, l, target) => at(l).dragTo(at(target)),

  goto: ({ page }, url) => page.goto(url),
  goto_status: async ({ page }, url, code) => expect((await page.goto(url)).status()).toBe(integer(code)),
  reload: ({ page }) => page.reload(),
  go_back: ({ page }) => page.goBack(),
  evaluate: ({ page }, script) => page.evaluate(script),
  expect_page_error: ({ page, expect }, part) =>
    expect.poll(async () => (await page.pageErrors()).map(String).join("\n")).toContain(part),
  accept_dialogs: ({ page }) => page.on("dialog", (dialog) => dialog.accept()),

  key_press: ({ page }, keys) => page.keyboard.press(keys),
  key_down: ({ page }, key) => page.keyboard.down(key),
  key_up: ({ page }, key) => page.keyboard.up(key),
  key_type: ({ page }, typed) => page.keyboard.type(typed),
  mouse_move: ({ page }, x, y) => page.mouse.move(integer(x), integer(y)),
  mouse_down: ({ page }) => page.mouse.down(),
  mouse_up: ({ page }) => page.mouse.up(),
  mouse_wheel: ({ page }, dx, dy) => page.mouse.wheel(integer(dx), integer(dy)),

  stub: ({ page }, glob, code, contentType, body) => {
    const status = integer(code);
    return page.route(glob, (route) => route.fulfill({ status, contentType, body }));
  },
  abort: ({ page }, glob) => page.route(glob, (route) => route.abort()),
  add_header: ({ page }, glob, name, value) =>
    page.route(glob, (route) => route.continue({ headers: { ...route.request().headers(), [name]: value } })),
  extra_header: ({ page }, name, value) => page.setExtraHTTPHeaders({ [name]: value }),
  offline: ({ page }, offline) => page.context().setOffline(boolean(offline)),

  click_for_popup: async (run, l) => {
    const opener = run.at(l);
    run.page = await clickFor(run.page.waitForEvent("popup"), opener);
  },
  to_first_page: (run) => {
    run.page = run.firstPage;
  },
  click_for_download: async ({ page, at }, l, name, content) => {
    const link = at(l);
    const download = await clickFor(page.waitForEvent("download"), link);
    expect(download.suggestedFilename()).toBe(name);
    expect(await readFile(await download.path(), "utf8")).toBe(content);
  },
  click_for_request: async ({ page, at }, l, glob, method) => {
    const button = at(l);
    expect((await clickFor(page.waitForRequest(glob), button)).method()).toBe(method);
  },
  click_for_response: async ({ page, at }, l, glob, code) => {
    const button = at(l);
    expect((await clickFor(page.waitForResponse(glob), button)).status()).toBe(integer(code));
  },
};

// Here `expect` is already negated if the verb starts with `not_`.
const ASSERTIONS = {
  expect_text: ({ expect, at }, l, spec) => expect(at(l)).toHaveText(text(spec)),
  expect_texts: ({ expect, at }, l, ...specs) => expect(at(l)).toHaveText(specs.map(text)),
  expect_value: ({ expect, at }, l, spec) => expect(at(l)).toHaveValue(text(spec)),
  expect_attribute: ({ expect, at }, l, name, spec) => expect(at(l)).toHaveAttribute(name, text(spec)),
  expect_count: ({ expect, at }, l, count) => expect(at(l)).toHaveCount(integer(count)),
  expect_visible: ({ expect, at }, l) => expect(at(l)).toBeVisible(),
  expect_hidden: ({ expect, at }, l) => expect(at(l)).toBeHidden(),
  expect_checked: ({ expect, at }, l, checked) => expect(at(l)).toBeChecked({ checked: boolean(checked) }),
  expect_enabled: ({ expect, at }, l, enabled) => expect(at(l)).toBeEnabled({ enabled: boolean(enabled) }),
  expect_focused: ({ expect, at }, l) => expect(at(l)).toBeFocused(),
  expect_title: ({ expect, page }, spec) => expect(page).toHaveTitle(text(spec)),
  expect_url: ({ expect, page }, spec) => expect(page).toHaveURL(text(spec)),
};

const VERBS = { ...ACTIONS, ...ASSERTIONS };
for (const [verb, assertion] of Object.entries(ASSERTIONS)) {
  VERBS[`not_${verb}`] = (run, ...args) =>
    assertion({ ...run, expect: (subject) => run.expect(subject).not }, ...args);
}

async function within(ms, work) {
  let timer;
  const late = new Promise((_, reject) => {
    timer = setTimeout(() => reject(new Error(`no answer after ${ms} ms`)), ms);
  });
  try {
    await Promise.race([work, late]);
  } finally {
    clearTimeout(timer);
  }
}

async function runCase(browser, { name, url, steps, limits }) {
  const context = await browser.newContext({ viewport: VIEWPORT });
  const page = await context.newPage();
  const run = { page, firstPage: page, at: (locator) => locate(run.page, locator) };
  let number = 0;
  try {
    await page.goto(url);
    for (const [verb, ...args] of steps) {
      const timeout = limits[number++];
      context.setDefaultTimeout(timeout);
      run.expect = expect.configure({ timeout });
      await within(timeout + GRACE_MS, VERBS[verb](run, ...args));
    }
    return { failsAt: null, message: "" };
  } catch (error) {
    if (error instanceof BadStep) throw new BadStep(`${name}: ${error.message}`);
    return { failsAt: number, message: error.message.replace(/\x1b\[[\d;]*m/g, "") };
  } finally {
    await context.close();
  }
}

const cases = await json(process.stdin);
for (const { name, steps, limits } of cases) {
  for (const [verb] of steps) lookUp(VERBS, verb, `verb in "${name}"`);
  if (limits.length !== steps.length) throw new BadStep(`${name}: each step needs one limit`);
}

const browser = await chromium.launch({ executablePath: process.argv[2], args: ARGS });
const outcomes = [];
try {
  const queue = cases.entries();
  const worker = async () => {
    for (const [index, next] of queue) outcomes[index] = await runCase(browser, next);
  };
  await Promise.all(Array.from({ length: WORKERS }, worker));
} finally {
  await browser.close();
}
console.log(JSON.stringify(outcomes));
