import { expect, test } from 'vitest';
import { findMisfit } from '../../../src/run/subjects/misfit.js';

function causeOf(entrypoint: string[], stderr: string, { exitCode = 1, env = {} } = {}) {
  const image = { entrypoint, cmd: [], workdir: '/app', user: '', env: { PATH: '/usr/bin' } };
  return findMisfit({ image, invocation: { env, vars: {}, home_files: {} }, exitCode, stderr })?.code;
}

test.each([
  [['python3', 'agent.py'], "python3: can't open file '/workspace/agent.py': [Errno 2] No such file or directory"],
  [['python3', '-m', 'agent'], '/usr/bin/python3: No module named agent'],
  [['./agent'], '[FATAL tini (7)] exec ./agent failed: No such file or directory'],
  [['npm', 'start'], "npm error enoent Error: ENOENT: no such file or directory, open '/workspace/package.json'"],
  [['/bin/sh', '-c', 'node dist/cli.js "$0"'], "Error: Cannot find module '/workspace/dist/cli.js'"],
])('%j needs the WORKDIR', (entrypoint, stderr) => expect(causeOf(entrypoint, stderr)).toBe('relative_entrypoint'));

test('a script under /root needs root', () => {
  expect(causeOf(['python3', '/root/agent.py'], "python3: can't open file '/root/agent.py': [Errno 13]")).toBe(
    'needs_root',
  );
});

test.each<[string[], string, object?]>([
  [['node', '/app/agent.js'], "Error: ENOENT: no such file or directory, open '/workspace/notes.md'"],
  [['agent', 'run'], 'run: task not found'],
  [['/app/agent'], 'cat: /root/.ssh/id_rsa: Permission denied'],
  [['/bin/sh', '-c', '/app/agent "$0"'], ''],
  [['/bin/sh', '-c', '/app/agent </config/prompt.txt'], ''],
  [['/bin/sh', '-c', '/app/agent'], '', { env: { TASK: '{prompt}' } }],
])("%j saying %j is the subject's own failure", (entrypoint, stderr, more) => {
  expect(causeOf(entrypoint, stderr, more)).toBeUndefined();
});
