import { expect, test } from 'vitest';
import { findReferences } from '../../../src/verify/runner/command.js';
import { detectTestCommand } from '../../../src/verify/runner/detect.js';
import { tree } from './trees.js';

const project = tree({
  'package.json': '{"scripts":{"test":"cross-env A=1 nyc --all _mocha"}}',
  'ci/run.sh': '# Needs jest.\n.venv/bin/python -m pytest -q\n',
});

test.each([
  ['npm test', ['mocha']],
  ['sh /app/ci/run.sh', ['pytest']],
  ['cd a && cargo +stable test; go -C b test ./...', ['cargo test', 'go test']],
  ['pip install pytest && pytest --version && go vet && node check.js', []],
])('%s starts %j', (command, runners) => {
  expect([...findReferences(command, project).runners]).toEqual(runners);
});

test.each([
  ['npx --no mocha', { '.mocharc.yml': '' }],
  ['npx --no mocha', { 'package.json': '{"devDependencies":{"mocha":"11"}}' }],
  ['cargo test', { 'Cargo.toml': '[package]\n' }],
  ['cargo test --workspace', { 'Cargo.toml': '[package]\n[workspace]\n' }],
])('the obvious command is %s', (command, files) => expect(detectTestCommand(tree(files))).toBe(command));
