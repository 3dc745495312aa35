import { stringify } from 'smol-toml';
import type { Tree } from '../../../../tree/tree.js';
import { download, run, word } from '../dockerfile.js';
import { besides, listIn, only, readTable, type Table, tableAt, textsIn } from '../manifests.js';
import type { Installation } from '../toolchain.js';
import { forTests } from './names.js';
import { poetryPins } from './poetry.js';
import { declaredRequirements, PYPROJECT, requirementsFiles } from './requirements.js';

/** What differs between pip and uv. */
export interface Installer extends Pick<Installation, 'manifests' | 'install'> {
  /** The folders of the project's own packages. */
  folders: string[];
}

const DECLARED = 'declared.txt';
const PINS = 'pins.txt';

function pipInstall(...argumentLists: string[]): string {
  return download(['pip', 'netrc'], ...argumentLists.map((list) => `pip install ${list}`));
}

function lines(items: string[]): string {
  return items.map((item) => `${item}\n`).join('');
}

export function pip(files: Tree): Installer {
  const { chosen, texts } = requirementsFiles(files);
  const pins = poetryPins(files);
  const pinned = chosen.map((path) => `-r ${word(path)}`).join(' ');
  return {
    folders: ['.'],
    manifests: {
      ...texts,
      [DECLARED]: lines([...new Set([...declaredRequirements(files), 'pytest'])]),
      ...(pins.length > 0 && { [PINS]: lines(pins) }),
    },
    // Apart, since pip wants hashes for all requirements or for none. The second keeps what the first installed.
    install: [pipInstall(...(pinned ? [pinned] : []), `-r ${DECLARED}${pins.length > 0 ? ` -c ${PINS}` : ''}`)],
  };
}

function reduced(pyproject: Table): string {
  const keys = ['name', 'requires-python', 'dependencies', 'optional-dependencies'];
  const uv = only(tableAt(pyproject, 'tool', 'uv'), ['workspace', 'sources', 'index', 'dev-dependencies', 'conflicts']);
  const project = pyproject.project ? { project: { ...only(tableAt(pyproject.project), keys), version: '0' } } : {};
  return `${stringify({ ...project, ...only(pyproject, ['dependency-groups']), tool: { uv } })}\n`;
}

/** `uv sync` would fetch from the addresses in the lock file, and pass a mirror by. So uv only lists what pip installs. */
export function uv(files: Tree): Installer {
  const lock = readTable(files, 'uv.lock');
  const locked = listIn(lock.package).map((one) => tableAt(one));
  const folderOf = ({ source }: Table): string[] =>
    textsIn(Object.values(only(tableAt(source), ['editable', 'virtual', 'directory'])));
  const own = locked.filter((one) => folderOf(one).length > 0);
  for (const one of own) one.version = '0';
  const folders = [...new Set(['.', ...own.flatMap(folderOf)])];
  const pyprojects = folders.map((folder) => besides(PYPROJECT, `${folder}/${PYPROJECT}`));
  const root = own.find((one) => folderOf(one).includes('.'));
  const flags = (flag: string, key: string): string[] =>
    forTests(Object.keys(tableAt(root, key))).map((name) => `${flag} ${word(name)}`);
  const groups = flags('--group', 'dev-dependencies');
  const selection = [
    ...(groups.length > 0 ? ['--no-default-groups', ...groups] : []),
    ...flags('--extra', 'optional-dependencies'),
    // A commit has no hash that pip could check.
    ...(locked.some(({ source }) => tableAt(source).git) ? ['--no-hashes'] : []),
  ];
  return {
    folders,
    manifests: {
      ...Object.fromEntries(
        pyprojects.filter((path) => files.has(path)).map((path) => [path, reduced(readTable(files, path))]),
      ),
      'uv.lock': `${stringify(lock)}\n`,
    },
    install: [
      pipInstall('--target /tmp/uv uv'),
      run(['/tmp/uv/bin/uv export --frozen --all-packages --no-emit-local', ...selection, '> locked.txt'].join(' ')),
      pipInstall('--no-deps -r locked.txt', 'pytest'),
    ],
  };
}
