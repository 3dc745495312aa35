import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { sweBenchRow } from './benchmarks.js';
import { BASE_IMAGE, dogfood, readIn, shellProject } from './cli.js';
import { commit } from './git.js';
import { tempFolder } from './temp.js';

/** A `shellProject` that has imported one `sweBenchRow` into `swe/`, and the row's image on the engine. */
export async function sweBenchProject(fields = {}, { timeout = '30m', config = {} } = {}) {
  const image = `dogfood-test-row:${randomUUID()}`;
  const context = tempFolder({ Dockerfile: `FROM ${BASE_IMAGE}\nCOPY testbed /testbed\n` });
  const checkout = commit(join(context, 'testbed'), { 'sum.py': 'def add(a, b): return a - b\n' });
  await execa('docker', ['build', '--quiet', '--tag', image, context]);
  onTestFinished(() => execa('docker', ['rmi', image], { reject: false }));
  const project = shellProject(config, { 'rows.jsonl': JSON.stringify(sweBenchRow({ ...fields, image })) });
  expect((await dogfood(project, ['import', 'swe-bench', 'rows.jsonl', '--out', 'swe'])).exitCode).toBe(0);
  const fixture = 'swe/shop__sum-1';
  const settings = `${fixture}/fixture.toml`;
  writeFileSync(join(project, settings), readIn(project, settings).replace('30m', timeout));
  return { project, fixture, checkout };
}
