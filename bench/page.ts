// The report page of a large suite: how long it takes to write, to open, and to show one run.
// Run it with `docker/with-engine.sh npx tsx bench/page.ts`, after a build. It exits 1 if opening misses its target.
// It needs Chromium, on PATH or named by CHROMIUM. One real run with a transcript is copied to make the thousand.
import { execFileSync } from 'node:child_process';
import { cpSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { stringify } from 'smol-toml';
import { dir } from 'tmp-promise';
import { withScope } from '../src/core/async/scope.js';
import { stopwatch } from '../src/core/async/timing.js';
import { packageFile } from '../src/core/disk/files.js';
import { formatDuration, formatSize } from '../src/core/text/units.js';
import { FILES } from '../src/evidence/store/folder.js';
import { report, run } from '../src/index.js';
import { median } from '../src/stats/basics.js';
import { removeTree } from '../src/tree/remove.js';

const [RUNS, FIXTURES, TURNS] = [1000, 100, 50];
const MOST_OPEN_MS = 2000;

/** The demo's agent prints a long file in each turn and mends nothing, so the run fails and gets the most room. */
async function makeRuns(root: string): Promise<string[]> {
  const script = join(root, 'model.toml');
  writeFileSync(script, stringify({ step: [{ shell: 'cat tests/*.py # {n}', count: TURNS }, { text: 'Done.' }] }));
  const [source, fixture] = [packageFile('docker/demo'), packageFile('fixtures/taskqueue')];
  const { dir: original, ...record } = await run({ source, fixture, script, runsDir: join(root, 'runs') });
  return Array.from({ length: RUNS }, (_, index) => {
    const copy = join(root, `copy-${index}`);
    cpSync(original, copy, { recursive: true, filter: (path) => !/\/(workspace|snapshots)$/.test(path) });
    const fixture = { ...record.fixture, name: `task-${index % FIXTURES}` };
    writeFileSync(join(copy, FILES.record), JSON.stringify({ ...record, id: `copy-${index}`, fixture }));
    return copy;
  });
}

await withScope(async (scope) => {
  const { path: root } = await dir({ prefix: 'dogfood-page' });
  scope.defer(() => removeTree(root));
  const [targets, html] = [await makeRuns(root), join(root, 'report.html')];
  const writing = stopwatch();
  await report({ source: root, targets, files: { html } });
  console.log(`writing the page of ${RUNS} runs: ${formatDuration(writing())}, ${formatSize(statSync(html).size)}`);

  const executablePath = process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
  const browser = await chromium.launch({ executablePath });
  scope.defer(() => browser.close());
  const [opening, working, showing]: [number[], number[], number[]] = [[], [], []];
  for (let attempt = 0; attempt < 5; attempt++) {
    const page = await browser.newPage({ offline: true });
    const debug = await page.context().newCDPSession(page);
    await debug.send('Performance.enable');
    const elapsed = stopwatch();
    await page.goto(pathToFileURL(html).href);
    await page.locator('.grid a.cell').last().waitFor();
    opening.push(elapsed());
    const { metrics } = await debug.send('Performance.getMetrics');
    working.push(1000 * (metrics.find(({ name }) => name === 'ProcessTime')?.value ?? Number.NaN));
    const clicked = stopwatch();
    await page.goto(`${page.url()}#copy-${RUNS - 1}/transcript`);
    await page.locator('.step').last().waitFor();
    showing.push(clicked());
    await page.close();
  }
  const met = median(opening) < MOST_OPEN_MS;
  console.log(`opening it (median of 5): ${formatDuration(median(opening))}${met ? '' : '   MISSED'}`);
  console.log(`  the tab's processor time, which a busy host changes little: ${formatDuration(median(working))}`);
  console.log(`showing a transcript (median of 5): ${formatDuration(median(showing))}`);
  process.exitCode = met ? 0 : 1;
});
