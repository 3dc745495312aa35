// The time of each feature through the command and through the library, at its usual size and at ten times that.
// Run it with `docker/with-engine.sh npx tsx bench/features/main.ts [NAME...]`, after a build.
import { pathToFileURL } from 'node:url';
import { withScope } from '../../src/core/async/scope.js';
import { packageFile } from '../../src/core/disk/files.js';
import { median } from '../../src/stats/basics.js';
import { CASES, type Case, type Work } from './cases.js';
import { Project } from './project.js';

const LAPS = 3;
const library = await import(pathToFileURL(packageFile('dist/index.js')).href);

/** A call that fails has measured nothing. */
async function timeCall({ call }: Work): Promise<number> {
  const start = performance.now();
  const result = (await call(library)) as { verdict?: string; reasons?: unknown };
  if ((result.verdict ?? 'passed') !== 'passed') throw new Error(JSON.stringify(result.reasons));
  return performance.now() - start;
}

function measure({ prepare }: Case, size: number): Promise<string> {
  return withScope(async (scope) => {
    const project = new Project(scope);
    const next = prepare(project, size);
    const before = process.cwd();
    process.chdir(project.root);
    scope.defer(() => process.chdir(before));
    // This builds the image and fills the caches.
    project.dogfood(...next().args);
    const [commands, calls]: [number[], number[]] = [[], []];
    for (let lap = 0; lap < LAPS; lap++) {
      commands.push(project.dogfood(...next().args));
      calls.push(await timeCall(next()));
    }
    const seconds = (laps: number[]): string => `${(median(laps) / 1000).toFixed(2)} s`;
    return `command ${seconds(commands)}, library ${seconds(calls)}`;
  });
}

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(CASES)) {
  const one = CASES[name];
  if (!one) throw new Error(`there is no feature "${name}"; choose from ${Object.keys(CASES).join(', ')}`);
  for (const size of [one.usual, 10 * one.usual])
    console.log(`${name}, ${size} ${one.unit}: ${await measure(one, size)}`);
}
