import type { Tree } from '../../../../tree/tree.js';
import { hasTestName } from '../../../../verify/restore/paths.js';
import { pythonCommand } from '../../../../verify/runner/detect.js';
import { copyInstalled, run } from '../dockerfile.js';
import { readTable, tableAt, textAt, textsIn } from '../manifests.js';
import type { Installation, Project, Tested, Toolchain } from '../toolchain.js';
import { editableFiles, hasSourceFolder } from './editable.js';
import { pip, uv } from './installers.js';
import { PYPROJECT, projectName } from './requirements.js';

/** The last minor version that has distutils, which older projects need. */
const USUAL_PYTHON = 11;
const PYTEST = 'python3 -m pytest';
/** Otherwise one file that cannot be imported, as for want of an optional package, keeps every test from running. */
const PAST_BROKEN_FILES = `${PYTEST} --continue-on-collection-errors`;

function pythonVersion(files: Tree): string {
  const [pinned] = /^3\.\d+/.exec(textAt(files, '.python-version') ?? '') ?? [];
  const [range = ''] = textsIn(tableAt(readTable(files, PYPROJECT), 'project')['requires-python']);
  const lowest = Number(/[>=~]= *3\.(\d+)/.exec(range)?.[1] ?? 0);
  const highest = Number(/< *3\.(\d+)/.exec(range)?.[1] ?? Infinity) - 1;
  return pinned ?? `3.${Math.min(Math.max(lowest, USUAL_PYTHON), highest)}`;
}

function installation({ files, workdir }: Project): Installation {
  const { manifests, install, folders } = files.has('uv.lock') ? uv(files) : pip(files);
  const name = projectName(files);
  const editable = editableFiles(files, { name, folders, workdir });
  const has = (part: string): boolean => Object.keys(editable).some((path) => path.startsWith(`editable/${part}/`));
  const env = 'ENV VIRTUAL_ENV=/deps/venv PATH=/deps/venv/bin:$PATH';
  return {
    base: `python:${pythonVersion(files)}`,
    manifests: { ...manifests, ...editable },
    install: [
      run('python3 -m venv /deps/venv'),
      env,
      ...install,
      '# A dependency may have brought a release of the project, with the answer. The workspace takes its place.',
      run(
        ...(name ? [`pip uninstall --yes -- ${name}`] : []),
        'cp -R editable/site/. /deps/venv/lib/python3*/site-packages/',
        ...(has('bin') ? ['install editable/bin/* /deps/venv/bin/'] : []),
      ),
    ],
    keep: [
      copyInstalled('/deps'),
      ...(has('workspace') ? [copyInstalled(`${workdir}/editable/workspace`, './')] : []),
      env,
    ],
  };
}

function commands({ files, isInstalled }: Tested): string[] {
  const detected = pythonCommand(files, [...files.keys()].filter(hasTestName));
  // `addopts` may ask for a linter, for a floor of coverage, or for a plugin that no manifest names.
  const all = [...new Set([detected ?? PYTEST, PYTEST, PAST_BROKEN_FILES, `${PAST_BROKEN_FILES} -o addopts=`])];
  // Without this the tests would find no code, or the image's copy of it.
  return !isInstalled && hasSourceFolder(files) ? all.map((command) => `PYTHONPATH=src ${command}`) : all;
}

export const PYTHON: Toolchain = {
  source: /\.py$/,
  manifests: [PYPROJECT, 'setup.py', 'setup.cfg', 'requirements.txt', 'requirements', 'requirements-dev.txt'],
  locks: ['uv.lock', 'poetry.lock'],
  installation,
  commands,
};
