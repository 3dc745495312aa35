import { messageOf } from '../../core/errors.js';
import { formatSize } from '../../core/text/units.js';
import type { Tree } from '../../tree/tree.js';
import { hasTestName } from '../restore/paths.js';
import type { TestSandbox } from '../runner/types.js';
import { readCargo } from './cargo.js';
import { nameIn, readEvents } from './events.js';
import { readGo } from './go.js';
import { readJunit } from './junit.js';
import { type FileFinder, Results } from './results.js';
import { readTap } from './tap.js';
import { LARGEST_FILE, readUntrusted } from './untrusted-files.js';

interface Sources {
  tree: Tree;
  report: string | undefined;
  sentinelTest: string | undefined;
  workdir: string;
}

const MOCHA_HOOK = /"(?:before|after) (?:each|all)" hook/;

/** The text of a file of results. One that is there and unfit to read spoils them. */
function readResults(root: string, path: string, results: Results): string | undefined {
  const found = readUntrusted(root, path);
  if (found === 'unfit')
    results.cutShort = `${path} is not a plain, readable file of at most ${formatSize(LARGEST_FILE)}`;
  return typeof found === 'string' ? undefined : found.toString();
}

function fromHooks(hooks: string, sentinelTest: string | undefined): Results {
  const results = new Results();
  readEvents(readResults(hooks, 'events', results) ?? '', results);
  const [events = '', errors = ''] = ['go-events', 'go-errors'].map((path) => readResults(hooks, path, results));
  readGo({ events, errors }, results, sentinelTest);
  readCargo(readResults(hooks, 'cargo-output', results) ?? '', results);
  return results;
}

function fromReport(workspace: string, report: string, { tree, workdir }: Sources): Results {
  const results = new Results();
  const text = readResults(workspace, report, results)?.trimStart();
  if (!text) {
    results.cutShort ??= `the tests wrote no report at ${report}`;
    return results;
  }
  const isXml = text.startsWith('<');
  results.runners.add(isXml ? 'junit' : 'tap');
  const read = isXml ? readJunit : readTap;
  // Some runners pass a whole file, or a hook that failed, off as a test. A test that is named after its input is not that.
  const fileNamed: FileFinder = (name) => {
    if (MOCHA_HOOK.test(name)) return nameIn(name);
    const path = name.startsWith(`${workdir}/`) ? name.slice(workdir.length + 1) : name;
    return /\.[cm]?[jt]sx?$/.test(path) && (hasTestName(path) || path.includes('test/')) && tree.has(path)
      ? path
      : undefined;
  };
  try {
    read(text, results, fileNamed);
  } catch (error) {
    results.cutShort = `${report} cannot be parsed: ${messageOf(error).split('\n')[0]?.slice(0, 200)}`;
  }
  return results;
}

/** The results of a finished job: from its report if it has one, which must then agree with our hooks. */
export async function collect(sandbox: TestSandbox, sources: Sources): Promise<Results> {
  const { report, sentinelTest } = sources;
  const hooked = fromHooks(await sandbox.fetch('hooks'), sentinelTest);
  if (report === undefined) return hooked;
  const results = fromReport(await sandbox.fetch('workspace'), report, sources);
  results.cutShort ??= hooked.cutShort;
  // A report does not say whether it lists one test twice or two tests of one name, but the hooks count the tests.
  if (results.nameCount === hooked.tests.size - hooked.reruns.size) results.takeRepeatsAsReruns();
  for (const [file, status] of hooked.files) results.mark(file, status, hooked.fileMessages.get(file));
  for (const [module, origin] of hooked.outsideModules) results.outsideModules.set(module, origin);
  for (const tampering of hooked.runnerTampering) results.runnerTampering.add(tampering);
  if (results.runner && hooked.counts.failed > 0 && results.counts.failed === 0) {
    results.cutShort ??= `${report} shows no failure, but ${hooked.runner} saw one`;
  }
  return results;
}
