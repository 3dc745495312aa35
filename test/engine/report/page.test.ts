import { pathToFileURL } from 'node:url';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { report } from '../../../src/report/index.js';
import { tempFolder } from '../../support/temp.js';
import { storeHostileRun } from '../../unit/report/hostile.js';
import { runsOf, storeSuite } from '../../unit/report/records.js';
import { launchBrowser } from './browser.js';

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser.close());

/** Opens a report offline. The test fails if the page logs, throws or asks for anything. */
async function open(source: string, targets: string[], options: BrowserContextOptions = {}): Promise<Page> {
  const url = pathToFileURL((await report({ source, targets })).files.html ?? '').href;
  const page = await browser.newPage({ offline: true, viewport: { width: 1400, height: 900 }, ...options });
  const trouble: string[] = [];
  page.on('console', (message) => trouble.push(message.text()));
  page.on('pageerror', (error) => trouble.push(error.message));
  page.on('request', (request) => request.url() === url || trouble.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(trouble).toEqual([]);
  });
  await page.goto(url);
  return page;
}

function openSuite(grid: Record<string, string>, options?: BrowserContextOptions): Promise<Page> {
  const root = tempFolder();
  storeSuite(root, 's', runsOf('s', grid));
  return open(root, ['s'], options);
}

const GRID = { steady: '+++', flaky: '+-+', cheat: '++T' };
const shownRun = (page: Page): Promise<string> => page.locator('article:visible header code').innerText();

test('opens on the first fault, with all that is known of that run', async () => {
  const page = await openSuite(GRID);
  expect(await page.locator('h1').innerText()).toBe('7 of 9 trials passed');
  expect(await shownRun(page)).toBe('s-1.1');
  const text = await page.locator('article').innerText();
  for (const part of ['1 test fails', '1 passed, 2 failed', 'test_carries', 'stdout.log', 'Provenance', 'Isolation']) {
    expect(text).toContain(part);
  }
  expect(await page.locator('.chart b').allInnerTexts()).toEqual([
    'Tests per round',
    'Tokens per turn',
    'Cache per turn',
  ]);
  expect(await page.locator('ins[data-n="8"]').innerText()).toBe('    return a + b');
});

test('works by keyboard alone, with one tab stop for the grid', async () => {
  const page = await openSuite(GRID);
  const after = async (...keys: string[]): Promise<string> => {
    for (const key of keys) await page.keyboard.press(key);
    return shownRun(page);
  };
  expect(await after('Tab', 'Tab', 'Tab', 'Tab', 'ArrowRight')).toBe('s-1.2');
  expect(await after('ArrowUp', 'ArrowUp', 'ArrowLeft')).toBe('s-0.1');
  expect(await after('n', 'n')).toBe('s-2.2');
  await after('Enter', 'Tab');
  expect(await page.locator(':focus').innerText()).toContain('Tests');
  expect(await after('Escape', 'Home')).toBe('s-0.0');
  expect(await after('/', 'c', 'h', 'Escape', 'ArrowRight')).toBe('s-2.1');
  expect(await page.locator('tbody tr:visible').count()).toBe(1);
  await page.reload();
  expect(await shownRun(page)).toBe('s-2.1');
});

test('follows the system into the dark, and switches back', async () => {
  const page = await openSuite(GRID, { colorScheme: 'dark' });
  const background = (): Promise<string> => page.evaluate('getComputedStyle(document.body).backgroundColor');
  expect(await background()).toBe('rgb(17, 19, 22)');
  await page.click('#theme');
  expect(await background()).toBe('rgb(246, 246, 243)');
});

test('reads with scripts off, and on a phone', async () => {
  const page = await openSuite(GRID, { javaScriptEnabled: false, viewport: { width: 390, height: 800 } });
  await page.click('a.tampered');
  expect(await page.evaluate('document.querySelector(":target header code").checkVisibility()')).toBe(true);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(390);
});

test.each([true, false])('text stays text even without the content policy (scripts: %s)', async (javaScriptEnabled) => {
  const root = tempFolder();
  const runs = [storeHostileRun(root, 'one'), storeHostileRun(root, 'two')];
  const page = await open(root, runs, { bypassCSP: true, javaScriptEnabled });
  expect(await page.locator('img, [onerror]').count()).toBe(0);
  expect(await page.locator('.log').first().textContent()).toContain('<img src=x onerror="document.title=1">');
});

test('a thousand runs add only their cells to the document', async () => {
  const grid = Object.fromEntries(Array.from({ length: 50 }, (_, index) => [`f${index}`, '+++-'.repeat(5)]));
  const page = await openSuite(grid);
  expect(await page.evaluate('document.querySelectorAll("*").length')).toBeLessThan(4000);
  await page.locator('a.cell').last().click();
  expect(await shownRun(page)).toBe('s-49.19');
});
