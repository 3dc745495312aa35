import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import * as z from 'zod';
import { decode } from '../../core/text/decode.js';

/** What a project is made of, as far as its Dockerfile and its command go. */
export interface DetectedProject {
  kind: 'node' | 'python' | 'other';
  /** An official image with the runtime and git. */
  base: string;
  /** The Dockerfile's steps, once the source is in /app. */
  steps: string[];
  /** Undefined if we cannot tell how the project is started. */
  command: string[] | undefined;
}

const NOT_AN_ENTRY = /^(\.|setup\.py|conftest\.py|noxfile\.py|test_)|\.(config|test)\./;

const optionalTable = z.record(z.string(), z.string()).catch({});

/** A manifest that cannot be read only costs us a guess. */
function readManifest<T>(file: string, read: (text: string) => unknown, schema: z.ZodType<T>): T {
  try {
    return schema.parse(read(decode(readFileSync(file))));
  } catch {
    return schema.parse({});
  }
}

function firstPresent(root: string, paths: string[]): string | undefined {
  return paths.find((path) => existsSync(join(root, path)));
}

/** The only script at the top of a project is most likely its entry. */
function onlyScript(root: string, pattern: RegExp): string | undefined {
  const [first, ...others] = readdirSync(root).filter((name) => pattern.test(name) && !NOT_AN_ENTRY.test(name));
  return others.length === 0 ? first : undefined;
}

function detectNode(root: string): DetectedProject {
  const { bin, main, scripts, dependencies, devDependencies } = readManifest(
    join(root, 'package.json'),
    JSON.parse,
    z.object({
      bin: z.union([z.string(), optionalTable]).optional(),
      main: z.string().optional(),
      scripts: optionalTable,
      dependencies: optionalTable,
      devDependencies: optionalTable,
    }),
  );
  const declared = typeof bin === 'string' ? bin : Object.values(bin ?? {})[0];
  const entry =
    declared ??
    main ??
    firstPresent(root, ['cli.js', 'index.js', 'index.mjs', 'src/index.js']) ??
    onlyScript(root, /\.[cm]?js$/);
  const installer = existsSync(join(root, 'package-lock.json')) ? 'npm ci' : 'npm install';
  // A project that gates its CI depends on dogfood, which its agent's image has no use for.
  const install = `RUN npm pkg delete devDependencies.dogfood-launcher && ${installer}`;
  const hasPackages = Object.keys({ ...dependencies, ...devDependencies }).length > 0;
  return {
    kind: 'node',
    base: 'node:22-bookworm',
    steps: [...(hasPackages ? [install] : []), ...(scripts.build ? ['RUN npm run build'] : [])],
    command: entry === undefined ? undefined : ['node', join('/app', entry), '{prompt}'],
  };
}

function detectPython(root: string): DetectedProject {
  const { project } = readManifest(
    join(root, 'pyproject.toml'),
    parse,
    z.object({
      project: z
        .object({ name: z.string().catch(''), scripts: optionalTable, dependencies: z.array(z.string()).catch([]) })
        .prefault({} as never),
    }),
  );
  const [program, target] = Object.entries(project.scripts)[0] ?? [];
  const [module, callable] = target?.split(':') ?? [];
  const own = project.name.replaceAll('-', '_');
  const runnable = own && firstPresent(root, [`${own}/__main__.py`, `src/${own}/__main__.py`]);
  const script = firstPresent(root, ['main.py', 'agent.py', 'cli.py', 'app.py']) ?? onlyScript(root, /\.py$/);
  const start =
    (callable && [
      '-c',
      `import sys, ${module}; sys.argv[0] = ${JSON.stringify(program)}; sys.exit(${module}.${callable}())`,
    ]) ||
    (runnable && ['-m', own]) ||
    (script && [`/app/${script}`]);
  return {
    kind: 'python',
    base: 'python:3.12-bookworm',
    steps: [
      ...(existsSync(join(root, 'requirements.txt')) ? ['RUN pip install --no-cache-dir -r requirements.txt'] : []),
      project.dependencies.length > 0 ? 'RUN pip install --no-cache-dir .' : 'ENV PYTHONPATH=/app:/app/src',
    ],
    command: start ? ['python3', ...start, '{prompt}'] : undefined,
  };
}

export function detectProject(root: string): DetectedProject {
  if (existsSync(join(root, 'package.json'))) return detectNode(root);
  const manifest = firstPresent(root, ['pyproject.toml', 'setup.py', 'requirements.txt', 'main.py', 'agent.py']);
  if (manifest ?? onlyScript(root, /\.py$/)) return detectPython(root);
  return { kind: 'other', base: 'buildpack-deps:bookworm', steps: [], command: undefined };
}
