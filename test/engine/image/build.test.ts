import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { sha256 } from '../../../src/core/digest.js';
import { pruneImages } from '../../../src/image/build/prune.js';
import { defaultName, ownRepository } from '../../../src/image/build/tags.js';
import { checkProvenance, resolveImage } from '../../../src/image/resolve.js';
import { Masker } from '../../../src/secrets/masker.js';
import { Project } from '../../unit/image/project.js';
import { BASE, buildByHand, docker, engine, listingIn, project, removeAfterTest, tagsOf, textIn } from './rig.js';

const KEY = 'made-up-key-0123456789';
const masker = new Masker({ MY_KEY: KEY });
const Dockerfile = 'FROM scratch\nCOPY . /app\n';

afterEach(() => vi.unstubAllEnvs());

describe('the context', () => {
  const names = [
    'a.md',
    'README.md',
    'a, b:c é',
    'docs/x.md',
    'docs/keep/y',
    'docs/keep/no/z',
    'src/m.js',
    'src/m.log',
  ];
  const files = Object.fromEntries(
    [...names, 'src/node_modules/p/i.js', `${'long'.repeat(40)}/f`].map((name) => [name, name]),
  );

  test.for([
    [
      'nested exceptions',
      { '.dockerignore': '# note\n*.md\n!README.md\n/docs/\n!docs/keep\ndocs/keep/no\n**/*.log\n**/node_modules\n' },
    ],
    ['a list of what to keep', { '.dockerignore': '*\n!src\nsrc/*.l?g\n' }],
    [
      "the Dockerfile's own ignore file",
      { '.dockerignore': 'src', 'Dockerfile.dockerignore': 'docs\nDockerfile*\n[a-b].md' },
    ],
  ])('holds what docker build sends, with %s', async ([, ignoreFiles], { skip }) => {
    const hasBuildKit = (await engine.info()).name === 'docker';
    skip(!hasBuildKit && 'Dockerfile.dockerignore' in ignoreFiles, 'without BuildKit, docker build knows no such file');
    const source = project({ Dockerfile, ...files, ...ignoreFiles });
    mkdirSync(source.path('src/empty'));
    chmodSync(source.path('src/m.js'), 0o775);
    symlinkSync('../a.md', source.path('src/relative'));
    symlinkSync('/etc/passwd', source.path('src/absolute'));
    const witness = `${defaultName(source.root)}-witness`;
    removeAfterTest(witness);
    vi.stubEnv('DOCKER_BUILDKIT', hasBuildKit ? '1' : '0');
    docker(['build', '--tag', witness, source.root]);
    const { image } = await resolveImage(engine.images, source.request());
    expect(listingIn(image.id, '/app')).toEqual(listingIn(witness, '/app'));
  });

  test('leaves out runs, fixtures and special files', async () => {
    const kept = ['hidden/a', 'src/solution/a'];
    const left = ['f/fixture.toml', 'f/workspace/a', 'f/hidden/a', 'f/solution/a', 'runs/1/a', 'sub/.dogfood/a'];
    const source = project({ Dockerfile, ...Object.fromEntries([...kept, ...left].map((name) => [name, ''])) });
    execFileSync('mkfifo', [source.path('pipe')]);
    const { image } = await resolveImage(engine.images, source.request({ exclude: [source.path('runs')] }));
    const found = listingIn(image.id, '/app').flatMap((line) => /app\/(.*[^/])$/.exec(line)?.[1] ?? []);
    expect(found.sort()).toEqual(['Dockerfile', ...kept, 'unique']);
  });

  test('a name that is not UTF-8 is refused only where the build would copy it', async () => {
    const source = project({ Dockerfile });
    writeFileSync(Buffer.concat([Buffer.from(source.path('bad')), Buffer.of(0xff)]), '');
    await expect(resolveImage(engine.images, source.request())).rejects.toThrow('bad\\xff');
    source.write({ Dockerfile: 'FROM scratch\nCOPY unique /\n' });
    expect((await resolveImage(engine.images, source.request())).provenance.match).toBe('content');
  });

  test('takes a Dockerfile from outside', async () => {
    const source = project({ 'docker/Dockerfile': Dockerfile, 'app/a': 'one' });
    const { image } = await resolveImage(
      engine.images,
      source.write({ 'app/a': source.root }).request({ config: { context: 'app' } }),
    );
    expect(listingIn(image.id, '/app')).toEqual([expect.stringMatching(/app\/a$/)]);
  });
});

test('git in a build takes a solution that was left out for deleted, and revision_arg does not', async () => {
  const source = project({
    Dockerfile: `FROM ${BASE}\nCOPY . /app\nARG REV\nRUN cd /app && echo $REV $(git describe --always --dirty) >/said\n`,
    'f/fixture.toml': '',
    'f/solution/a': '',
  });
  const commit = source.commit();
  const { image, warnings } = await resolveImage(engine.images, source.request({ config: { revision_arg: 'REV' } }));
  expect(textIn(image.id, '/said')).toBe(`${commit} ${commit.slice(0, 7)}-dirty\n`);
  expect(warnings).toMatchObject([{ code: 'git_in_image', hint: expect.stringContaining('solution') }]);
});

describe('a forwarded value', () => {
  test('is refused in an argument, and in a file that the build can read', async () => {
    const source = project({ Dockerfile, '.env': `MY_KEY=${KEY}` });
    for (const config of [{ args: { TOKEN: KEY } }, {}]) {
      const error = await resolveImage(engine.images, source.request({ masker, config })).catch((thrown) => thrown);
      expect(error).toMatchObject({ kind: 'usage', code: 'secret_in_build' });
      expect(error.message).toContain(config.args ? 'argument TOKEN' : '.env');
      expect(error.message).not.toContain(KEY);
    }
    expect(await tagsOf(source.root)).toEqual([]);
  });

  test.each(['auto', 'never'])('is refused in an image that was built without knowing it: build %s', async (build) => {
    const source = project({ Dockerfile, '.env': `MY_KEY=${KEY}` });
    await resolveImage(engine.images, source.request());
    await resolveImage(engine.images, source.request({ masker: new Masker({ MY_KEY: 'another-made-up-key' }) }));
    await expect(resolveImage(engine.images, source.request({ masker, build }))).rejects.toMatchObject({
      code: 'secret_in_build',
      message: expect.stringContaining('.env'),
    });
  });

  test('is refused in a file that a copied link leads to', async () => {
    const source = project({ Dockerfile: 'FROM scratch\nCOPY link /\n', '.env': KEY });
    symlinkSync('.env', source.path('link'));
    await expect(resolveImage(engine.images, source.request({ masker }))).rejects.toMatchObject({
      code: 'secret_in_build',
    });
  });

  test('may lie in a file that nothing copies', async () => {
    const source = project({ Dockerfile: 'FROM scratch\nCOPY unique /\n', '.env': `MY_KEY=${KEY}` });
    expect((await resolveImage(engine.images, source.request({ masker }))).provenance.built).toBe(true);
  });
});

describe('running the steps', () => {
  test('builds a target with arguments and a cache mount, and skips the stages that it does not need', async () => {
    const run = 'RUN --mount=type=cache,target=/cache echo "said $WORD" | tee /word';
    const source = project({
      Dockerfile: `FROM localhost:1/unused\nFROM ${BASE} AS runtime\nARG WORD\n${run}\nFROM scratch\n`,
    });
    const lines: string[] = [];
    const config = { target: 'runtime', args: { WORD: source.root } };
    const { image } = await resolveImage(
      engine.images,
      source.request({ config, onProgress: (line) => lines.push(line) }),
    );
    expect(textIn(image.id, '/word')).toBe(`said ${source.root}\n`);
    expect(lines).toEqual(expect.arrayContaining([expect.stringContaining('RUN --mount'), `  said ${source.root}`]));
  });

  test("a failure holds the failing step's output, masked", async () => {
    const run = `RUN exec >&2; printf 'no %s\\n' compiler; printf ${KEY.slice(0, 9)}; printf ${KEY.slice(9)}; exit 7`;
    const source = project({ Dockerfile: `FROM ${BASE}\n${run}\n` });
    const lines: string[] = [];
    const error = await resolveImage(
      engine.images,
      source.request({ masker, onProgress: (line) => lines.push(line) }),
    ).catch((thrown) => thrown);
    expect(error).toMatchObject({ kind: 'broken', code: 'build_failed' });
    expect(error.message).toMatch(/no compiler\n.*\[masked MY_KEY\]/);
    expect([error.message, ...lines].join()).not.toContain(KEY);
  });

  test("the Docker CLI's proxy settings reach the steps, and not the image", async () => {
    const source = project({ Dockerfile: `FROM ${BASE}\nCOPY unique /\nRUN echo $HTTPS_PROXY > /proxy\n` });
    const proxies = { default: { httpsProxy: 'http://localhost:1' } };
    vi.stubEnv('DOCKER_CONFIG', new Project({ 'config.json': JSON.stringify({ proxies }) }).root);
    const { image } = await resolveImage(engine.images, source.request());
    expect(textIn(image.id, '/proxy')).toBe('http://localhost:1\n');
    expect(docker(['inspect', image.id]).toString()).not.toContain('localhost:1');
  });

  test('a signal stops the build and leaves no tag', async () => {
    const source = project({ Dockerfile: `FROM ${BASE}\nRUN echo started && sleep 600\n` });
    const stop = new AbortController();
    const onProgress = (line: string): unknown => line === '  started' && stop.abort(new Error('stopped'));
    await expect(resolveImage(engine.images, source.request({ onProgress, signal: stop.signal }))).rejects.toThrow(
      'stopped',
    );
    expect(await tagsOf(source.root)).toEqual([]);
  });

  test.each([
    ['no_dockerfile', {}, {}],
    ['no_target', { Dockerfile }, { target: 'absent' }],
    ['no_context_folder', { Dockerfile }, { context: 'absent' }],
    ['bad_base', { Dockerfile: 'ARG BASE\nFROM $BASE\n' }, {}],
    ['bad_dockerignore', { Dockerfile, '.dockerignore': '[a' }, {}],
    ['build_failed', { Dockerfile: 'FROM scratch\nCOPPY . /\n' }, {}],
    ['build_failed', { Dockerfile: '' }, {}],
  ])('bad input is reported as %s', async (code, files, config) => {
    await expect(resolveImage(engine.images, project(files).request({ config }))).rejects.toMatchObject({ code });
  });

  test('launchers side by side all get an image of the source', async () => {
    const source = project({ Dockerfile });
    const all = await Promise.all([1, 2, 3].map(() => resolveImage(engine.images, source.request())));
    for (const { image } of all) expect(textIn(image.id, '/app/unique')).toBe(source.root);
  });
});

describe('tags', () => {
  test("a default name that is somebody else's stays theirs, until the user names it, and then their image is kept", async () => {
    const source = project({ Dockerfile });
    const name = defaultName(source.root);
    const theirs = await buildByHand(name, `FROM scratch\nENV OWNER=${source.root}\n`);
    const { image, warnings } = await resolveImage(engine.images, source.request());
    expect(warnings).toMatchObject([{ code: 'name_taken' }]);
    expect(await checkProvenance(engine.images, source.request())).toMatchObject({
      match: 'content',
      image_id: image.id,
    });
    expect((await engine.images.inspect(name))?.id).toBe(theirs);
    const [moved] = (await resolveImage(engine.images, source.request({ name }))).warnings;
    expect((await engine.images.inspect(name))?.id).toBe(image.id);

    // The command in the warning undoes that, even after a clean-up.
    expect(moved?.code).toBe('name_moved');
    await pruneImages(engine.images, { keep: new Set(), root: source.root, runs: 'runs', dryRun: false });
    docker(/`docker (tag .*?)`/.exec(moved?.hint ?? '')?.[1]?.split(' ') ?? []);
    expect((await engine.images.inspect(name))?.id).toBe(theirs);
  });

  test('a Dockerfile that is only a FROM gives an image of this source', async () => {
    const source = project({ Dockerfile: `FROM ${BASE}\n` });
    expect((await resolveImage(engine.images, source.request())).provenance).toMatchObject({ match: 'content' });
  });

  test('an exported revision moves no name', async () => {
    const source = project({ Dockerfile });
    const name = defaultName(source.root);
    const { provenance } = await resolveImage(
      engine.images,
      source.request({ revision: 'a'.repeat(40), config: { name } }),
    );
    expect(provenance).toMatchObject({ image_commit: 'a'.repeat(40), dirty: false, source_kind: 'export' });
    expect(await engine.images.inspect(name)).toBeUndefined();
  });

  test('pruning spares the current image, a kept one, and one that the user tagged', { tags: 'slow' }, async () => {
    const source = project({ Dockerfile });
    const ids: string[] = [];
    for (const version of '1234')
      ids.push((await resolveImage(engine.images, source.write({ version }).request())).image.id);
    const [old = '', kept = '', tagged = '', current] = ids;
    const mine = `${defaultName(source.root)}-mine`;
    removeAfterTest(mine);
    await engine.images.tag(tagged, mine);
    const draft = `${ownRepository(source.root)}:draft-1-abc`;
    await engine.images.tag(tagged, draft);
    const options = { keep: new Set([kept]), root: source.root };
    const planned = await pruneImages(engine.images, { ...options, runs: 'runs', dryRun: true });
    expect(planned.toSorted()).toEqual([`${ownRepository(source.root)}:${old.slice(7, 19)}`, draft].sort());
    expect((await pruneImages(engine.images, { ...options, runs: 'runs', dryRun: false })).sort()).toEqual(
      planned.sort(),
    );
    const left = await Promise.all(ids.map(async (id) => (await engine.images.inspect(id))?.id));
    expect(left).toEqual([undefined, kept, tagged, current]);
  });

  test('a root file system is imported with its labels', async () => {
    const source = project({});
    const labels = { 'test.a': 'two words', 'test.b': '"$HOME"' };
    const tar = Readable.from([execFileSync('tar', ['-c', '-C', source.root, 'unique'])]);
    const image = await engine.images.import(tar, { tag: defaultName(source.root), labels });
    expect([image.labels, textIn(image.id, '/unique')]).toEqual([labels, source.root]);
  });
});

test('a large file that is in memory reaches the builder whole', async () => {
  const tag = `localhost/dogfood-test:large-${process.pid}`;
  const bytes = Buffer.alloc(20e6, 'abc');
  removeAfterTest(tag);
  const checked = `echo '${sha256(bytes)}  /large' | sha256sum -c`;
  const image = await engine.images.build({
    tag,
    files: [{ type: 'file', path: 'large', mode: 0o644, mtime: 0, size: bytes.length, read: () => [bytes] }],
    dockerfile: { text: Buffer.from(`FROM ${BASE}\nCOPY large /\nRUN ${checked}\n`) },
  });
  expect(image.tags).toEqual([tag]);
});
