import { expect, test } from 'vitest';
import { dogfoodJson, shellProject } from '../../support/cli.js';
import { meddler } from './meddler.js';
import { scratchOf, TRANSPORTS } from './rig.js';

async function examine(sandbox, env = {}) {
  const project = shellProject({ sandbox });
  const { json, exitCode } = await dogfoodJson(project, ['doctor'], { env });
  expect(scratchOf(project)).toEqual([]);
  const observed = Object.fromEntries(json.checks.map((check) => [check.name, check.observed]));
  return { exitCode, observed, troubles: json.checks.filter(({ status }) => status !== 'ok') };
}

test.each(TRANSPORTS)('doctor reports what it sees inside (%s)', async (transport) => {
  const { exitCode, observed, troubles } = await examine({ transport, pids: 77 });
  expect({ exitCode, troubles }).toEqual({ exitCode: 0, troubles: [] });
  expect(observed).toMatchObject({
    container: `starts; ${transport} transport`,
    capabilities: 'none',
    seccomp: 'filtering',
    'pids limit': '77',
    routes: 'none',
    nesting: 'works',
  });
});

test('doctor names an endpoint that does not answer, and where it came from', async () => {
  const DOCKER_HOST = `unix://${shellProject()}/no.sock`;
  const { exitCode, observed, troubles } = await examine({}, { DOCKER_HOST });
  expect(observed.endpoint).toBe(`${DOCKER_HOST}, from DOCKER_HOST`);
  expect(troubles).toMatchObject([
    { name: 'engine', status: 'fault', fix: expect.stringContaining('Start the engine') },
  ]);
  expect(exitCode).toBe(1);
});

test('doctor sees through an engine that reports a limit which it did not set', async () => {
  const pretend = (body, response) => {
    const container = JSON.parse(body);
    container.HostConfig.PidsLimit = 77;
    response.end(JSON.stringify(container));
  };
  const { env } = await meddler({
    onCreate: ({ HostConfig }) => Object.assign(HostConfig, { PidsLimit: 5000 }),
    replies: [[/^GET \/containers\/\w+\/json/, pretend]],
  });
  const { exitCode, troubles } = await examine({ pids: 77 }, env);
  expect(troubles).toMatchObject([{ name: 'pids limit', status: 'fault', observed: '5000' }]);
  expect(exitCode).toBe(1);
});
