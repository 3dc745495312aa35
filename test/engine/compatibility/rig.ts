import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { dogfoodJson } from '../../support/cli.js';

// The samples' images are gone, as on any other machine. So the same source is built again, on this engine's base.

const docker = (...args) => execFileSync('docker', args, { encoding: 'utf8' });

/** Returns a function that builds a source and gives its provenance. The images go when the file's tests end. */
export function imageBuilder() {
  const built = [];
  afterAll(() => {
    for (const image of built) docker('rmi', ...JSON.parse(docker('inspect', '--format', '{{json .RepoTags}}', image)));
  });
  return async (source, image) => {
    const { json } = await dogfoodJson(source, ['build', '--source', '.', '--image', image]);
    built.push(image);
    return json;
  };
}

/** A suite resumes only on its own build. This stands in for `docker load`: it changes the image's id, and no digest. */
export function pointSuiteAt(project, suite, imageId) {
  const file = join(project, '.dogfood/suites', suite, 'suite.json');
  const record = JSON.parse(readFileSync(file, 'utf8'));
  record.provenance.image_id = imageId;
  writeFileSync(file, JSON.stringify(record));
}
