import { expect, test } from 'vitest';
import { usedBases } from '../../../src/engine/docker/build/used-bases.js';
import { fullName } from '../../../src/engine/reference.js';

const lookUp = (name) => `[internal] load metadata for ${name}`;

test.each([
  ['a tag', [lookUp('a:1'), '[one 1/2] FROM a:1@sha256:aa', '[one 2/2] RUN echo FROM b'], [['a:1', 'sha256:aa']]],
  [
    'a tag, and the same one pinned',
    [lookUp('a:1'), lookUp('a:1@sha256:bb'), '[1/1] FROM a:1@sha256:aa', 'FROM a:1@sha256:bb'],
    [['a:1', 'sha256:aa'], ['a:1@sha256:bb']],
  ],
  ['a step of another build', [lookUp('a:1'), '[1/2] FROM a:1', '[1/2] FROM other:1'], [['a:1']]],
  [
    'a frontend',
    ['resolve image config for docker-image://f:1', 'docker-image://f:1@sha256:ff'],
    [['f:1', 'sha256:ff']],
  ],
  [
    'classic stages',
    [
      '[1/3] STEP 1/1: FROM --platform=linux/arm64 a AS one',
      '[2/3] STEP 1/1: FROM one',
      `[3/3] STEP 1/1: FROM ${'0'.repeat(64)}`,
    ],
    [['a']],
  ],
])('the bases in the steps of a build: %s', (_, titles, bases) => {
  expect(usedBases(titles)).toEqual(bases.map(([reference, digest]) => ({ reference, digest })));
});

test.each([
  ['node', 'docker.io/library/node:latest'],
  ['index.docker.io/node:22', 'docker.io/library/node:22'],
  ['docker/dockerfile:1', 'docker.io/docker/dockerfile:1'],
  ['localhost:5000/a:1@sha256:aa', 'localhost:5000/a@sha256:aa'],
])('%s is %s in full', (short, full) => {
  expect(fullName(short)).toBe(full);
});
