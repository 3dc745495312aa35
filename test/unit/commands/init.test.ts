import { expect, test } from 'vitest';
import { detectProject } from '../../../src/commands/init/detect.js';
import { tempFolder } from '../../support/temp.js';

test('setup.py marks a Python project, and is never taken for its entry', () => {
  expect(detectProject(tempFolder({ 'setup.py': '' }))).toMatchObject({ kind: 'python', command: undefined });
  expect(detectProject(tempFolder({ 'setup.py': '', 'bot.py': '' })).command).toContain('/app/bot.py');
});
