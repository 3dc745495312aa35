import { generateKeyPairSync } from 'node:crypto';
import { expect, test } from 'vitest';
import { dogfoodJson } from '../../support/cli.js';
import { tempFolder } from '../../support/temp.js';
import { BASE, project } from './rig.js';

test('a stale image is named, refused, and run only on request, in a signed record that says so', async () => {
  const source = project({
    Dockerfile: `FROM ${BASE}\nCOPY agent.sh /\nENTRYPOINT ["/agent.sh"]\n`,
    'agent.sh': '#!/bin/sh\necho one\n',
  });
  const commit = source.commit();
  const cli = (...args: string[]): ReturnType<typeof dogfoodJson> => dogfoodJson(source.root, args);
  expect((await cli('build')).json).toMatchObject({ built: true, image_commit: commit });
  expect(await cli('provenance')).toMatchObject({ exitCode: 0, json: { match: 'content', dirty: false } });

  source.write({ 'agent.sh': '#!/bin/sh\necho two\n' });
  expect(await cli('provenance')).toMatchObject({ exitCode: 3, json: { differences: ['agent.sh changed'] } });
  const run = ['run', '--no-build', '--fixture', tempFolder({ README: '' }), '--prompt', 'go'];
  expect(await cli(...run)).toMatchObject({ exitCode: 3, json: { error: { code: 'stale_image' } } });

  const { privateKey, publicKey } = generateKeyPairSync('ed25519');
  const keys = tempFolder({
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }),
    pub: publicKey.export({ type: 'spki', format: 'pem' }),
  });
  const allowed = await cli(...run, '--allow-stale', '--sign', `${keys}/key`);
  expect(allowed.json.provenance).toMatchObject({ provenance_ok: false, match: 'none', built: false });
  expect(await cli('audit', 'last', '--key', `${keys}/pub`)).toMatchObject({
    exitCode: 0,
    json: { signature: 'valid' },
  });
});
