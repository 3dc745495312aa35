// Poetry's own way to write dependencies, in pip's.
import type { Tree } from '../../../../tree/tree.js';
import { listIn, readTable, type Table, tableAt, textsIn } from '../manifests.js';
import { forTests, normalName } from './names.js';

const COMPARISON = /(\^|[~<>!=]=?)?\s*v?(\d[\w.*!+-]*)/g;
/** For each short form, the part of its version that stays fixed. */
const FIXED_PART: Record<string, RegExp> = { '^': /^(?:0\.)*\d+/, '~': /^\d+(?:\.\d+)?/ };

type Comparison = [operator: string, version: string];

/** All must hold in one of the lists. */
function alternativesIn(range: string): Comparison[][] {
  return range.split(/\|+/).map((part) =>
    [...part.matchAll(COMPARISON)].flatMap(([, operator = '=', version = '']): Comparison[] => {
      const fixed = FIXED_PART[operator]?.exec(version)?.[0];
      if (fixed === undefined) return [[operator === '=' ? '==' : operator, version]];
      return [
        ['>=', version],
        ['==', `${fixed}.*`],
      ];
    }),
  );
}

/** pip has no "or" for versions, so such a range is left open. */
function versionsOf(range = ''): string {
  const [first = [], ...others] = alternativesIn(range);
  return others.length > 0 ? '' : first.map((one) => one.join('')).join(',');
}

function pythonMarker(range = ''): string {
  const markerOf = ([operator, version]: Comparison): string => `python_version ${operator} "${version}"`;
  const alternatives = alternativesIn(range).map((all) => all.map(markerOf).join(' and '));
  return alternatives.includes('') ? '' : alternatives.join(' or ');
}

/** By its name alone, pip would fetch whatever the index has under that name. */
function addressOf({ git, url, rev, tag, branch, subdirectory }: Table, locked: Table): string | undefined {
  const [reference] = textsIn([tableAt(locked.source).resolved_reference, rev, tag, branch]);
  const repository = textsIn(git)[0]?.replace(/^([\w.-]+@[\w.-]+):/, 'ssh://$1/');
  const [address] = repository ? [`git+${repository}${reference ? `@${reference}` : ''}`] : textsIn(url);
  return address && `${address}${subdirectory ? `#subdirectory=${subdirectory}` : ''}`;
}

function requirementOf(name: string, spec: Table, locked: Table): string {
  const [version, python] = [textsIn(spec.version)[0], textsIn(spec.python)[0]];
  const extras = spec.extras ? `[${textsIn(spec.extras)}]` : '';
  const address = addressOf(spec, locked);
  const platforms = textsIn(spec.platform).map((platform) => `sys_platform == "${platform}"`);
  const markers = [...textsIn(spec.markers), pythonMarker(python), ...platforms].filter(Boolean);
  const condition = markers.length > 0 ? ` ; ${markers.map((marker) => `(${marker})`).join(' and ')}` : '';
  return `${name}${extras}${address ? ` @ ${address}` : versionsOf(version)}${condition}`;
}

function lockedIn(files: Tree): Table[] {
  return listIn(readTable(files, 'poetry.lock').package).map((one) => tableAt(one));
}

/** What the table `[tool.poetry]` asks for, without the project's own folders. */
export function poetryRequirements(poetry: Table, files: Tree): string[] {
  const locked = lockedIn(files);
  const groups = forTests(Object.keys(tableAt(poetry.group))).map((name) => tableAt(poetry.group, name).dependencies);
  const tables = [poetry.dependencies, poetry['dev-dependencies'], ...groups];
  const dependencies = tables.flatMap((table) => Object.entries(tableAt(table)));
  return dependencies.flatMap(([name, given]) => {
    const specs = listIn(given).map((one) => (typeof one === 'string' ? { version: one } : tableAt(one)));
    const entry = locked.find((one) => normalName(String(one.name)) === normalName(name)) ?? {};
    return name === 'python'
      ? []
      : specs.filter(({ path, file }) => !path && !file).map((spec) => requirementOf(name, spec, entry));
  });
}

/** The versions in poetry.lock, except where it has several for one name. */
export function poetryPins(files: Tree): string[] {
  const locked = lockedIn(files);
  const isOnly = (one: Table): boolean => !locked.some((other) => other !== one && other.name === one.name);
  const isFromIndex = ({ source }: Table): boolean => !source || tableAt(source).type === 'legacy';
  return locked.filter((one) => isFromIndex(one) && isOnly(one)).map(({ name, version }) => `${name}==${version}`);
}
