import { cpus } from 'node:os';
import { withScope } from '../src/core/async/scope.js';
import { AGAINST_SCRIPT } from './against-script.js';
import { GROWTH } from './growth.js';

// Usage: npm run bench [-- NAME...]. With no name, it runs the comparisons with the script.

const benchmarks = { ...AGAINST_SCRIPT, ...GROWTH };
const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(AGAINST_SCRIPT);

console.log(`Node ${process.version} on ${cpus().length} x ${cpus()[0]?.model}`);
for (const name of names) {
  const benchmark = benchmarks[name];
  if (!benchmark) throw new Error(`there is no benchmark "${name}"; choose from ${Object.keys(benchmarks).join(', ')}`);
  await withScope(async (scope) => benchmark(scope));
}
