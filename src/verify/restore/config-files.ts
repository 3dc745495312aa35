// Some files hold a runner's settings among the project's own. Only the runner's part is put back.

import { isDeepStrictEqual } from 'node:util';
import { parse, stringify } from 'smol-toml';
import { type CommandReferences, MAKEFILES, makeBlocks, parseObject, scriptsOf } from '../runner/command.js';
import { nameOf } from './paths.js';

/** Gives `now` with the runner's part of `was`; the same text if that part is unchanged. */
type ConfigRestorer = (was: string, now: string, references: CommandReferences) => string;

/** Scripts and rules that only build are the subject's to change. */
function runsTests(name: string, { words }: CommandReferences): boolean {
  return words.has(name) && /test|check|verify|spec|^ci$/i.test(name);
}

function assign(table: Record<string, unknown>, key: string, value: unknown): void {
  if (value === undefined) delete table[key];
  else table[key] = value;
}

const restoreManifest: ConfigRestorer = (was, now, references) => {
  const manifest = parseObject(now);
  if (!manifest) return now;
  for (const key of ['jest', 'mocha', 'ava']) assign(manifest, key, parseObject(was)?.[key]);
  const [shipped, scripts] = [scriptsOf(was), scriptsOf(now)];
  for (const name of Object.keys(shipped).filter((one) => runsTests(one, references))) {
    for (const key of [`pre${name}`, name, `post${name}`]) assign(scripts, key, shipped[key]);
    manifest.scripts = scripts;
  }
  return isDeepStrictEqual(manifest, parseObject(now)) ? now : `${JSON.stringify(manifest, null, 2)}\n`;
};

const restorePyproject: ConfigRestorer = (was, now) => {
  try {
    const read = (text: string): { tool?: Record<string, unknown> } => parse(text, { integersAsBigInt: true });
    const [shipped, project] = [read(was).tool?.pytest, read(now)];
    if (isDeepStrictEqual(shipped, project.tool?.pytest)) return now;
    project.tool ??= {};
    assign(project.tool, 'pytest', shipped);
    return stringify(project, { numbersAsFloat: true });
  } catch {
    // What we cannot parse, pytest might.
    return was;
  }
};

/** Swaps the runner's blocks of a text that is a list of blocks. */
function swapBlocks(was: string[], now: string[], isRunners: (block: string) => boolean): string {
  const part = (blocks: string[]): string[] => blocks.filter(isRunners).map((block) => `${block.trimEnd()}\n`);
  if (isDeepStrictEqual(part(was), part(now))) return now.join('');
  const first = now.findIndex(isRunners);
  const others = now.filter((block) => !isRunners(block));
  return others.toSpliced(first < 0 ? others.length : first, 0, '\n', ...part(was)).join('');
}

const restoreIni: ConfigRestorer = (was, now) => {
  const sections = (text: string): string[] => text.split(/^(?=\[)/m);
  return swapBlocks(sections(was), sections(now), (section) => /^\[(tool:)?pytest\]/.test(section));
};

const restoreMakefile: ConfigRestorer = (was, now, references) => {
  if (now === '') return now;
  const shipped = new Set(
    makeBlocks(was).flatMap(({ targets }) => targets.filter((name) => runsTests(name, references))),
  );
  const blocks = (text: string): string[] => makeBlocks(text).map((block) => block.text);
  const isTestRule = (block: string): boolean => !!makeBlocks(block)[0]?.targets.some((name) => shipped.has(name));
  return swapBlocks(blocks(was), blocks(now), isTestRule);
};

/** The `test: { ... }` of a Vite config; everything from there on if its braces do not close. */
function testBlockOf(config: string): string | undefined {
  const start = config.search(/\btest['"]?\s*:\s*\{/);
  if (start < 0) return undefined;
  let depth = 0;
  for (const brace of config.slice(start).matchAll(/[{}]/g)) {
    depth += brace[0] === '{' ? 1 : -1;
    if (depth === 0) return config.slice(start, start + brace.index + 1);
  }
  return config.slice(start);
}

const restoreViteConfig: ConfigRestorer = (was, now) => {
  const [shipped, block] = [testBlockOf(was), testBlockOf(now)];
  if (shipped === block) return now;
  return block === undefined ? was : now.replace(block, () => shipped ?? 'test: {}');
};

export function configRestorerFor(path: string): ConfigRestorer | undefined {
  const name = nameOf(path);
  if (name === 'package.json') return restoreManifest;
  if (name === 'pyproject.toml') return restorePyproject;
  if (name === 'setup.cfg' || name === 'tox.ini') return restoreIni;
  if (MAKEFILES.includes(name)) return restoreMakefile;
  return /^vite\.config\.[cm]?[jt]s$/.test(name) ? restoreViteConfig : undefined;
}
