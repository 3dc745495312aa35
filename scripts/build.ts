import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync } from 'node:fs';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import { writeAtomic } from '../src/core/files.js';

/** dockerode loads its ssh and gRPC clients at once. We use neither, and they are most of its start-up time. */
const withoutUnusedClients: Plugin = {
  name: 'without-unused-clients',
  setup(bundler) {
    bundler.onResolve({ filter: /^(ssh2|@grpc\/.*|protobufjs)$/ }, ({ path }) => ({ path, namespace: 'unused' }));
    bundler.onLoad({ filter: /./, namespace: 'unused' }, () => ({ contents: 'module.exports = {};' }));
  },
};

const program: BuildOptions = {
  format: 'cjs',
  plugins: [withoutUnusedClients],
  define: { 'import.meta.url': '__fileUrl' },
  banner: { js: `const __fileUrl = require('node:url').pathToFileURL(__filename).href;` },
};

async function bundle(entry: string, outfile: string, options: BuildOptions): Promise<void> {
  if (!existsSync(entry)) return;
  const common = { bundle: true, platform: 'node', target: 'node20.19', write: false } as const;
  const { outputFiles } = await build({ entryPoints: [entry], outfile, ...options, ...common });
  for (const { path, contents } of outputFiles) writeAtomic(path, contents);
}

mkdirSync('dist', { recursive: true });
await Promise.all([
  bundle('src/cli/main.ts', 'dist/dogfood.cjs', program).then(
    () => existsSync('dist/dogfood.cjs') && chmodSync('dist/dogfood.cjs', 0o755),
  ),
  bundle('src/sandbox/reaper-main.ts', 'dist/reaper.cjs', program),
  bundle('src/index.ts', 'dist/index.js', { format: 'esm', packages: 'external' }),
]);
if (!process.argv.includes('--no-types'))
  execFileSync('tsc', ['-p', 'scripts/tsconfig.types.json'], { stdio: 'inherit' });
