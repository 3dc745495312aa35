import picomatch from 'picomatch';
import { stringify } from 'smol-toml';
import type { Tree } from '../../../tree/tree.js';
import { nameOf } from '../../../verify/restore/paths.js';
import { cargoCommand } from '../../../verify/runner/detect.js';
import { copyInstalled, download, run, word } from './dockerfile.js';
import { besides, listIn, only, pathsIn, readTable, type Table, tableAt, textAt, textsIn } from './manifests.js';
import type { Installation, Project, Tested, Toolchain } from './toolchain.js';

const MANIFEST = 'Cargo.toml';
const DEPENDENCIES = ['dependencies', 'dev-dependencies', 'build-dependencies'];
const KEYS = ['cargo-features', ...DEPENDENCIES, 'dev_dependencies', 'target', 'features', 'patch', 'replace'];
const PACKAGE_KEYS = ['name', 'version', 'edition', 'rust-version', 'resolver', 'workspace'];

/** The values of every `path` key, at any depth. */
function localPaths(table: Table): string[] {
  return Object.entries(table).flatMap(([key, value]) =>
    key === 'path' && typeof value === 'string' ? value : localPaths(tableAt(value)),
  );
}

function reduced(manifest: Table): Table {
  const workspace = tableAt(manifest.workspace);
  const inherited = { package: only(tableAt(workspace.package), PACKAGE_KEYS) };
  return {
    ...only(manifest, KEYS),
    ...(manifest.package !== undefined && { package: only(tableAt(manifest.package), PACKAGE_KEYS) }),
    ...(manifest.workspace !== undefined && {
      workspace: { ...only(workspace, ['members', 'exclude', 'resolver', 'dependencies']), ...inherited },
    }),
  };
}

/** The manifests of the workspace's members, and of all that they name by a path. */
function readManifests(files: Tree): Map<string, Table> {
  const members = textsIn(tableAt(readTable(files, MANIFEST), 'workspace').members);
  const isMember = picomatch(members.map((glob) => besides(MANIFEST, `${glob}/${MANIFEST}`)));
  const paths = new Set([MANIFEST, ...pathsIn(files, (path) => nameOf(path) === MANIFEST && isMember(path))]);
  const manifests = new Map<string, Table>();
  for (const path of paths) {
    const manifest = reduced(readTable(files, path));
    manifests.set(path, manifest);
    const named = localPaths(manifest).map((folder) => besides(path, `${folder}/${MANIFEST}`));
    for (const other of named.filter((one) => files.has(one))) paths.add(other);
  }
  return manifests;
}

/** Where nothing else names the project, its version does not bear on the install. */
function withoutVersion(manifests: Map<string, Table>, lock: Table): void {
  const own = tableAt(manifests.get(MANIFEST), 'package');
  const locked = listIn(lock.package).map((one) => tableAt(one));
  const isNamed = locked.some(({ dependencies }) =>
    textsIn(dependencies).some((one) => one.split(' ')[0] === own.name),
  );
  if (manifests.size > 1 || manifests.get(MANIFEST)?.patch || isNamed) return;
  for (const one of [own, ...locked.filter(({ source }) => !source)]) one.version = '0.0.0';
}

function installation({ files, earlierDir }: Project): Installation {
  const [manifests, lock] = [readManifests(files), readTable(files, 'Cargo.lock')];
  withoutVersion(manifests, lock);
  const hasLock = files.has('Cargo.lock');
  const packages = [...manifests].filter(([, manifest]) => manifest.package);
  const names = packages.flatMap(([, manifest]) => textsIn(tableAt(manifest.package).name)).map(word);
  const earlier = earlierDir ? ` --sync ${word(`${earlierDir}/${MANIFEST}`)}` : '';
  const pinned = textAt(files, 'rust-toolchain.toml') ?? textAt(files, 'rust-toolchain');
  return {
    base: `rust:${/^(?:channel\s*=\s*")?(1\.\d+(?:\.\d+)?)/m.exec(pinned ?? '')?.[1] ?? 1}`,
    manifests: {
      ...Object.fromEntries(Array.from(manifests, ([path, manifest]) => [path, `${stringify(manifest)}\n`])),
      // Cargo refuses a package with no source.
      ...Object.fromEntries(packages.map(([path]) => [besides(path, 'src/lib.rs'), ''])),
      ...(hasLock && { 'Cargo.lock': `${stringify(lock)}\n` }),
    },
    install: [
      run('mkdir -p /deps/crates'),
      download(
        ['cargo'],
        `cargo vendor --respect-source-config --versioned-dirs${earlier} /deps/crates > /deps/config.toml`,
      ),
      ...(hasLock
        ? []
        : [
            '# With no lock file, a dependency may bring a later release of the project, which has the answer.',
            run(`rm -rf ${names.map((name) => `/deps/crates/${name}-[0-9]*`).join(' ')}`),
          ]),
    ],
    keep: [
      copyInstalled('/deps/crates'),
      copyInstalled('/deps/config.toml', '/.cargo/config.toml'),
      'ENV CARGO_NET_OFFLINE=true CARGO_HOME=/tmp/cargo',
      ...(pinned ? ['# Keeps rustup from downloading a toolchain.', 'ENV RUSTUP_TOOLCHAIN=$RUST_VERSION'] : []),
    ],
  };
}

function commands({ files }: Tested): string[] {
  const command = cargoCommand(files) ?? 'cargo test';
  // The tests of an optional feature are compiled only with it.
  return /^\[features\]/m.test(textAt(files, MANIFEST) ?? '') ? [command, `${command} --all-features`] : [command];
}

export const CARGO: Toolchain = {
  source: /\.rs$/,
  manifests: [MANIFEST],
  locks: ['Cargo.lock'],
  isExact: true,
  installation,
  commands,
};
