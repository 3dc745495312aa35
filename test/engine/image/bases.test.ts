import { afterEach, expect, test, vi } from 'vitest';
import { defaultName } from '../../../src/image/build/tags.js';
import { dependenciesOf } from '../../../src/image/dockerfile/dependencies.js';
import { OCI } from '../../../src/image/provenance/labels.js';
import { checkProvenance, resolveImage } from '../../../src/image/resolve.js';
import { meddler } from '../contract/meddler.js';
import { FLAVOUR, withEngine } from '../contract/rig.js';
import { docker, engine, project, removeAfterTest, textIn } from './rig.js';

vi.mock('../../../src/image/dockerfile/dependencies.js', { spy: true });
afterEach(() => vi.resetAllMocks().unstubAllEnvs());

/** Puts a new image under the tag. Its one file, `/version`, holds the text. */
async function makeBase(tag, text, platform = undefined) {
  removeAfterTest(tag);
  const { root } = project({ version: text, Dockerfile: 'FROM scratch\nCOPY version unique /\n' });
  await engine.images.remove(tag);
  vi.stubEnv('DOCKER_BUILDKIT', (await engine.info()).name === 'docker' ? '1' : '0');
  docker(['build', ...(platform ? ['--platform', platform] : []), '--tag', tag, root]);
}

/** A project whose Dockerfile is made from the names of two bases. */
async function projectOnBases(dockerfile) {
  const source = project({});
  const [a, b] = ['a', 'b'].map((name) => `localhost/${defaultName(source.root)}-${name}`);
  await makeBase(a, 'a');
  await makeBase(b, 'b');
  return { source: source.write({ Dockerfile: dockerfile(a, b) }), names: { a, b } };
}

/** The base whose `/version` is in the image must be the one that makes it stale. Returns the first image. */
async function expectToFollowItsBase({ source, names }) {
  const { image, provenance } = await resolveImage(engine.images, source.request());
  expect(provenance).toMatchObject({ built: true, match: 'content' });
  expect((await resolveImage(engine.images, source.request())).provenance).toEqual({ ...provenance, built: false });
  const used = names[textIn(image.id, '/version')];
  await makeBase(used, 'changed');
  expect((await checkProvenance(engine.images, source.request())).differences).toEqual([
    `the base image ${used} changed`,
  ]);
  expect(textIn((await resolveImage(engine.images, source.request())).image.id, '/version')).toBe('changed');
  return { image, used };
}

const twoStagesWithOneName = (a, b) => `FROM ${a} AS one\nFROM ${b} AS one\nFROM one\nCOPY unique /mine\n`;

test.runIf(FLAVOUR !== 'podman')('of two stages with one name, the one that the builder took counts', async () => {
  const { image, used } = await expectToFollowItsBase(await projectOnBases(twoStagesWithOneName));
  expect(image.labels[OCI.baseName]).toBe(used);
});

test.runIf(FLAVOUR === 'podman')('of two stages with one name, Podman takes either, so both count', async () => {
  const { source, names } = await projectOnBases(twoStagesWithOneName);
  const { image } = await resolveImage(engine.images, source.request());
  expect(image.labels[OCI.baseName]).toBe(names[textIn(image.id, '/version')]);
  for (const name of [names.a, names.b]) await makeBase(name, 'changed');
  const { differences } = await checkProvenance(engine.images, source.request());
  expect(differences.toSorted()).toEqual([`the base image ${names.a} changed`, `the base image ${names.b} changed`]);
});

test.for([
  ['its parent', (a) => `FROM ${a}\nCOPY unique /mine\n`],
  ['an earlier stage', (a, b) => `FROM ${a} AS one\nFROM ${b}\nCOPY --from=one /version /\n`],
  ['COPY --from', (a) => `FROM scratch\nCOPY --from=${a} /version /\n`],
])('a base counts though we misread the Dockerfile: %s', { tags: 'slow' }, async ([kind, dockerfile], { skip }) => {
  skip(FLAVOUR === 'podman' && kind === 'COPY --from', "Podman's builder reports only FROM");
  vi.mocked(dependenciesOf).mockReturnValue({ bases: [], stages: [] });
  const made = await projectOnBases(dockerfile);
  const { image } = await expectToFollowItsBase(made);
  const parent = { 'its parent': made.names.a, 'an earlier stage': made.names.b }[kind];
  expect(image.labels[OCI.baseName]).toBe(parent);
});

test('a base that we expected, and the builder did not use, is not named as the parent', async () => {
  const { source, names } = await projectOnBases((a) => `FROM ${a}\nCOPY unique /mine\n`);
  await engine.images.remove(names.b);
  await engine.images.tag(names.a, names.b);
  vi.mocked(dependenciesOf).mockReturnValue({ bases: [{ reference: names.b, role: 'parent' }], stages: [] });
  for (const built of [true, false]) {
    source.commit();
    const { image, provenance } = await resolveImage(engine.images, source.request());
    expect([provenance.built, image.labels[OCI.baseName]]).toEqual([built, names.a]);
  }
});

test("an image for another platform than the engine's is built, and labelled again for a new commit", async () => {
  const platform = (await engine.info()).arch === 'amd64' ? 'linux/arm64' : 'linux/amd64';
  const source = project({ '.dockerignore': '.git' });
  const base = `localhost/${defaultName(source.root)}-base`;
  await makeBase(base, 'foreign', platform);
  source.write({ Dockerfile: `FROM --platform=${platform} ${base}\nCOPY unique /mine\n` });
  for (const built of [true, false]) {
    const commit = source.commit();
    const { image, provenance } = await resolveImage(engine.images, source.request());
    expect(provenance).toMatchObject({ built, match: 'content', image_commit: commit });
    expect(image.platform).toContain(platform);
    expect(textIn(image.id, '/version')).toBe('foreign');
  }
});

// Docker 26 on the containerd store cannot read an archive, so Docker 20.10 stands in for 28 and later.
test.runIf(FLAVOUR === 'debian').each([
  ['Dockerfile', ''],
  ['docker/Dockerfile', 'docker'],
])('the containerd store without /session builds %s from an archive', async (path, ignored) => {
  const onContainerd = (reply, response) =>
    response.end(
      JSON.stringify({ ...JSON.parse(reply), DriverStatus: [['driver-type', 'io.containerd.snapshotter.v1']] }),
    );
  const { env, requests } = await meddler({
    missing: /^POST \/(session|grpc)/,
    replies: [[/^GET \/info/, onContainerd]],
  });
  const source = project({ [path]: 'FROM scratch\nCOPY . /app\n', '.dockerignore': ignored });
  const { image, provenance } = await withEngine(env, ({ images }) => resolveImage(images, source.request()));
  expect(provenance.match).toBe('content');
  expect(textIn(image.id, '/app/unique')).toBe(source.root);
  expect(requests.join()).not.toContain('client-session');
});
