// Usage: node dashboard.cjs CHROMIUM PAGE.html SCENARIO
"use strict";

const assert = require("node:assert/strict");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

/** @typedef {import("playwright-core").Page} Page */

/** @param {Page} page */
const names = (page) => page.locator("#rows summary > b").allTextContents();
/** @param {Page} page */
const shown = (page) => page.textContent("#shown");

/** @type {Record<string, (page: Page) => Promise<void>>} */
const scenarios = {
  async markup(page) {
    assert.deepEqual(await names(page), ["<img src=x onerror=alert(1)>"]);
    await page.click('#rules button:has-text("rule")');
    await page.click("#rows summary");
    await page.waitForSelector(".reason");
    const reasons = await page.locator(".reason > *").allTextContents();
    assert.deepEqual(reasons, ["motd", "</script><script>alert(2)</script><!--", '"><i>rule', "&lt;"]);
    assert.equal(await page.locator("img, i").count(), 0);
    assert.equal(await page.locator("script").count(), 2);
  },

  async manyRules(page) {
    const row = await page.locator("#rows summary").boundingBox();
    assert.ok(row && row.height < 100, "the list of rules must not stretch the machine's row");
    await page.selectOption("#rule", "rule[a 999]");
    assert.equal(await shown(page), "1 of 1");
    await page.click("#rows summary");
    await page.waitForSelector(".reason");
    assert.equal(await page.locator(".reason").count(), 1000);
  },

  async large(page) {
    assert.equal(await shown(page), "10000 of 10000");
    assert.ok((await page.locator("*").count()) < 1500);
    await page.click("#more");
    assert.equal((await names(page)).length, 200);
    await page.click(".tile.drifted");
    assert.equal(await shown(page), "1000 of 10000");
    await page.fill("#search", "VM09997 differs");
    assert.deepEqual(await names(page), ["vm09997"]);
  },

  async showcase(page) {
    const tiles = await page.locator(".tile strong").allTextContents();
    assert.equal(tiles.map(Number).reduce((sum, count) => sum + count), 320);
    for (const [at, count] of tiles.entries()) {
      await page.locator(".tile").nth(at).click();
      assert.notEqual(count, "0");
      assert.equal(await shown(page), `${count} of 320`);
    }
    const width = async (/** @type {string} */ state) =>
      (await page.locator(`#assignments li:has-text("canary") .bar .${state}`).boundingBox())?.width ?? 0;
    assert.equal(Math.round((await width("compliant")) / (await width("exempt"))), 11);

    await page.click("#rules li:first-child button");
    assert.equal(await page.inputValue("#rule"), "sshd_passwords");
    assert.equal(await shown(page), `${await page.textContent("#rules li:first-child .figure b")} of 320`);
    await page.click("#clear");
    await page.selectOption("#assignment", "gpu");
    await page.selectOption("#state", "wrong_mode");
    assert.deepEqual(await names(page), ["gpu-031", "gpu-032", "gpu-033"]);
    await page.click("#clear");
    await page.fill("#search", "no such thing");
    assert.ok(await page.isVisible("#empty"));
    await page.fill("#search", "imaging extension");
    assert.deepEqual(await names(page), ["imaging-047", "imaging-094"]);
    await page.fill("#search", "/resourceGroups/gpu/providers/Microsoft.Compute/virtualMachines/gpu-017");
    await page.click("#rows summary");
    assert.match((await page.textContent(".reason")) ?? "", /PasswordAuthentication is yes/);
    assert.match((await page.getAttribute("#assignments a", "href")) ?? "", /^https:\/\/portal\.azure\.com\/#view\//);

    await page.reload();
    await page.click("#rows details:nth-child(2) summary");
    await page.waitForSelector(".reason");
    if (process.env.DSCC_SCREENSHOT) await page.screenshot({ path: process.env.DSCC_SCREENSHOT });
    await page.setViewportSize({ width: 380, height: 800 });
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "it fits a phone");
  },
};

async function main() {
  const [executablePath, file, scenario] = process.argv.slice(2);
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 880 } });
    page.setDefaultTimeout(120_000);
    const url = pathToFileURL(file).href;
    /** @type {string[]} */
    const surprises = [];
    page.on("request", (request) => request.url() === url || surprises.push(`requested ${request.url()}`));
    page.on("console", (message) => surprises.push(message.text()));
    page.on("pageerror", (error) => surprises.push(error.message));
    page.on("dialog", (dialog) => surprises.push(`showed ${dialog.message()}`) && dialog.dismiss());
    await page.goto(url);
    await scenarios[scenario](page).finally(() => assert.deepEqual(surprises, []));
  } finally {
    await browser.close();
  }
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
