import { expect, onTestFinished, test, vi } from 'vitest';
import { detectProject } from '../../../src/commands/init/detect.js';
import { init } from '../../../src/commands/init/init.js';
import { loadProject } from '../../../src/config/project.js';
import { tempFolder } from '../../support/temp.js';

test('setup.py marks a Python project, and is never taken for its entry', () => {
  expect(detectProject(tempFolder({ 'setup.py': '' }))).toMatchObject({ kind: 'python', command: undefined });
  expect(detectProject(tempFolder({ 'setup.py': '', 'bot.py': '' })).command).toContain('/app/bot.py');
});

test("a preset starts from a public image unless the engine has dogfood's own", async () => {
  vi.stubEnv('DOCKER_HOST', `unix://${tempFolder()}/no-engine.sock`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { root } = await init({ source: tempFolder(), preset: 'codex' });
  expect(loadProject(root).image.args).toEqual({ BASE: 'node:22-bookworm' });
});
