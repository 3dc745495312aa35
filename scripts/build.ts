import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { type BuildOptions, build, type Plugin, transform } from 'esbuild';

// The command is run after every edit, so it is bundled to start quickly. The library is left to its user's tools.

const NODE: BuildOptions = { bundle: true, platform: 'node', target: 'node20.19' };

/** dockerode loads these at every start, and we use none through it. Our own imports of them load with a build. */
const withoutUnusedParts: Plugin = {
  name: 'without-unused-parts',
  setup(bundler) {
    bundler.onResolve({ filter: /^(ssh2|@grpc\/.*|protobufjs|tar-fs)$/ }, ({ path, importer }) =>
      /node_modules\/docker(ode|-modem)\//.test(importer) ? { path, namespace: 'unused' } : undefined,
    );
    // The kubeconfig's reader loads the generated code of every Kubernetes API.
    bundler.onResolve({ filter: /^\.\/gen\/index\.js$/ }, ({ path, importer }) =>
      importer.endsWith('client-node/dist/config.js') ? { path, namespace: 'unused' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'unused' }, () => ({ contents: 'module.exports = {};' }));
  },
};

/** Only ES modules can be split into chunks, and only CommonJS can be loaded with a code cache: so first one, then the other. */
async function buildChunks(): Promise<void> {
  const { outputFiles } = await build({
    ...NODE,
    entryPoints: {
      main: 'src/cli/main.ts',
      reaper: 'src/sandbox/docker/reaper-main.ts',
      'pod-reaper': 'src/sandbox/kubernetes/reaper-main.ts',
    },
    outdir: 'dist/cli',
    outExtension: { '.js': '.cjs' },
    format: 'esm',
    splitting: true,
    plugins: [withoutUnusedParts],
    define: { 'import.meta.dirname': '__dirname' },
    write: false,
  });
  mkdirSync('dist/cli', { recursive: true });
  for (const { path, text } of outputFiles) {
    const { code } = await transform(text, { format: 'cjs', supported: { 'dynamic-import': false } });
    writeFileSync(path, code);
  }
}

/** The script and the style that go into every report page. */
const PAGE: BuildOptions = {
  entryPoints: { main: 'src/report/page/main.tsx', style: 'src/report/page/style/main.css' },
  outdir: 'dist/page',
  bundle: true,
  minify: true,
  format: 'esm',
  banner: {
    js: `/*! This includes Preact.\n${readFileSync('node_modules/preact/LICENSE', 'utf8').replaceAll('\r', '')}*/`,
  },
};

/** So that importing the library loads no dependency that only some calls need, such as the Kubernetes client. */
const IN_PARTS: BuildOptions = { splitting: true, chunkNames: 'library/[name]-[hash]' };

rmSync('dist', { recursive: true, force: true });
await Promise.all([
  buildChunks(),
  build(PAGE),
  build({ ...NODE, entryPoints: ['src/sandbox/kubernetes/helper/main.ts'], outfile: 'dist/helper.cjs', format: 'cjs' }),
  build({ ...NODE, entryPoints: ['src/cli/boot.ts'], outfile: 'dist/dogfood.cjs', format: 'cjs' }),
  build({ ...NODE, entryPoints: ['src/index.ts'], outdir: 'dist', format: 'esm', packages: 'external', ...IN_PARTS }),
]);
execFileSync('tsc', ['-p', 'scripts/tsconfig.types.json'], { stdio: 'inherit' });
