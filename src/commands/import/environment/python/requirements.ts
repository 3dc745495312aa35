// What a Python project needs for its tests, as far as its files say without being run.
import type { Tree } from '../../../../tree/tree.js';
import { besides, listIn, pathsIn, readTable, type Table, tableAt, textAt, textsIn } from '../manifests.js';
import { forTests, normalName } from './names.js';
import { poetryRequirements } from './poetry.js';

export const PYPROJECT = 'pyproject.toml';

const REQUIREMENTS_FILE =
  /^(?:(?:[\w-]+[-_])?requirements(?:[-_][\w-]+)?|requirements\/[\w-]+|tests?\/requirements)\.txt$/;
/** The project itself, or another folder of it. The tests import those from the workspace. */
const LOCAL = /^(?:(?:-e|--editable)[ =]*)?(?:\.|file:).*\n?/gm;
const INCLUDE = /^(?:-[rc]|--requirement|--constraint)[ =]*(\S+)/gm;
const QUOTED = /"([^"\n]*)"|'([^'\n]*)'/g;
/** A Python list of strings, which may themselves have brackets. */
const LIST = String.raw`\[((?:"[^"\n]*"|'[^'\n]*'|#.*|[^\]"'#])*)\]`;

/** The lines of each key in a section of setup.cfg or tox.ini. */
function iniSection(text: string | undefined, name: string): Record<string, string[]> {
  const section = text?.split(/^(?=\[)/m).find((part) => part.startsWith(`[${name}]`)) ?? '';
  const keys = section.replace(/(?<!\S)#.*/g, '').matchAll(/^([\w.-]+) *[=:](.*(?:\n(?:[ \t].*)?(?=\n|$))*)/gm);
  return Object.fromEntries(Array.from(keys, ([, key, value = '']) => [key, value.match(/\S(?:.*\S)?/g) ?? []]));
}

/** The lists that setup.py writes out after a name, as an argument, a variable or a key. */
function setupLists(text = ''): Record<string, string[]> {
  const lists = text.matchAll(new RegExp(String.raw`\b([\w-]+)["']?\s*[=:]\s*${LIST}`, 'g'));
  const strings = (list: string): string[] =>
    Array.from(list.replace(/(?<!\S)#.*/g, '').matchAll(QUOTED), ([, double, single]) => double ?? single ?? '');
  return Object.fromEntries(Array.from(lists, ([, name, list = '']) => [name, strings(list)]));
}

export function projectName(files: Tree): string | undefined {
  const pyproject = readTable(files, PYPROJECT);
  const [name] = textsIn([
    tableAt(pyproject, 'project').name,
    tableAt(pyproject, 'tool', 'poetry').name,
    iniSection(textAt(files, 'setup.cfg'), 'metadata').name?.[0],
    /\bname\s*=\s*["']([\w.-]+)["']/.exec(textAt(files, 'setup.py') ?? '')?.[1],
  ]);
  return name && normalName(name);
}

function fromGroups(groups: Table): string[] {
  const names = new Set(forTests(Object.keys(groups)));
  for (const name of names) {
    for (const item of listIn(groups[name]))
      for (const other of textsIn(tableAt(item)['include-group'])) names.add(other);
  }
  return [...names].flatMap((name) => textsIn(groups[name]));
}

/** What the manifests ask for. The project may ask for itself, to get some of its extras. */
export function declaredRequirements(files: Tree): string[] {
  const pyproject = readTable(files, PYPROJECT);
  const [project, tool] = [tableAt(pyproject.project), tableAt(pyproject.tool)];
  const [config, setup] = [textAt(files, 'setup.cfg'), setupLists(textAt(files, 'setup.py'))];
  const tox = iniSection(textAt(files, 'tox.ini'), 'testenv');
  const extras = {
    ...(textAt(files, 'setup.py')?.includes('extras_require') && setup),
    ...iniSection(config, 'options.extras_require'),
    ...tableAt(project['optional-dependencies']),
  };
  const options = { ...setup, ...iniSection(config, 'options') };
  const name = projectName(files);
  const wanted = new Set([
    ...textsIn(project.dependencies),
    ...['install_requires', 'INSTALL_REQUIRES', 'tests_require'].flatMap((key) => options[key] ?? []),
    ...[...forTests(Object.keys(extras)), ...(tox.extras ?? [])].flatMap((extra) => textsIn(extras[extra])),
    ...fromGroups(tableAt(pyproject['dependency-groups'])),
    ...poetryRequirements(tableAt(tool.poetry), files),
    ...textsIn(tableAt(tool, 'uv')['dev-dependencies']),
    ...(tox.deps ?? []),
  ]);
  for (const line of wanted) {
    const own = normalName(line) === name ? (/\[(.*?)\]/.exec(line)?.[1]?.split(',') ?? []) : [];
    for (const further of own.flatMap((extra) => textsIn(extras[extra.trim()]))) wanted.add(further);
  }
  // That leaves out tox's options and conditions, and what is no requirement at all.
  const isRequirement = (line: string): boolean => /^[a-z\d][\w.-]* *(?:[[(<>=!~;@].*)?$/i.test(line);
  return [...wanted].filter((line) => isRequirement(line) && normalName(line) !== name).sort();
}

/** The requirements files to install, and the texts of those and of all that they include. */
export function requirementsFiles(files: Tree): { chosen: string[]; texts: Record<string, string> } {
  const all = pathsIn(files, (path) => REQUIREMENTS_FILE.test(path));
  const chosen = [...all.filter((path) => /^requirements(\/(base|common))?\.txt$/.test(path)), ...forTests(all)];
  const texts = new Map(chosen.map((path) => [path, '']));
  for (const path of texts.keys()) {
    const text = (textAt(files, path) ?? '').replace(LOCAL, '');
    texts.set(path, text);
    const included = Array.from(text.matchAll(INCLUDE), ([, other = '']) => besides(path, other));
    for (const other of included) if (files.has(other) && !texts.has(other)) texts.set(other, '');
  }
  return { chosen, texts: Object.fromEntries(texts) };
}
