import { chmodSync, cpSync, rmSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import type { Engine } from '../../../src/engine/types.js';
import { defaultName } from '../../../src/image/build/tags.js';
import { OCI } from '../../../src/image/provenance/labels.js';
import { checkProvenance, resolveImage } from '../../../src/image/resolve.js';
import { Project } from '../../unit/image/project.js';
import { buildByHand, docker, engine, listingIn, project, textIn } from './rig.js';

const Dockerfile = 'FROM scratch\nCOPY src /src\n';

describe('building only when needed', () => {
  test('builds once, labels the image, and builds again when forced', async () => {
    const source = project({ Dockerfile, 'src/a': 'one' });
    const commit = source.commit();
    source.git('remote', 'add', 'origin', 'https://someone:made-up-token@example.com/team/agent.git');
    const first = await resolveImage(engine.images, source.request());
    expect(first.provenance).toMatchObject({
      source_commit: commit,
      image_commit: commit,
      image: defaultName(source.root),
      dirty: false,
      built: true,
      match: 'content',
      provenance_ok: true,
    });
    expect(first.image.labels[OCI.source]).toBe('https://example.com/team/agent.git');
    expect(docker(['inspect', first.image.id]).toString()).not.toContain('made-up-token');
    expect((await resolveImage(engine.images, source.request())).provenance).toEqual({
      ...first.provenance,
      built: false,
    });
    expect((await resolveImage(engine.images, source.request({ build: 'always' }))).provenance.built).toBe(true);
  });

  test('a new revision needs only labels, and a return to a branch needs nothing', async () => {
    const source = project({ Dockerfile, 'src/a': 'one' });
    source.commit();
    const main = await resolveImage(engine.images, source.request());
    source.git('checkout', '-b', 'other');
    source.write({ 'src/a': 'two' });
    const dirty = await resolveImage(engine.images, source.request());
    expect(dirty.provenance).toMatchObject({
      built: true,
      dirty: true,
      image_commit: `${main.provenance.source_commit}-dirty`,
    });
    const commit = source.commit();
    const committed = await resolveImage(engine.images, source.request());
    expect(committed.provenance).toMatchObject({ built: false, image_commit: commit, match: 'content' });
    expect(committed.image.contents).toBe(dirty.image.contents);
    source.git('checkout', 'main');
    expect((await resolveImage(engine.images, source.request())).provenance).toEqual({
      ...main.provenance,
      built: false,
    });
    expect((await engine.images.inspect(main.provenance.image))?.id).toBe(main.image.id);
  });

  test('an edit that keeps size and mtime reaches the image', async () => {
    const source = project({ Dockerfile, 'src/a': 'one' });
    utimesSync(source.path('src/a'), 1000, 1000);
    await resolveImage(engine.images, source.request());
    await resolveImage(engine.images, source.request());
    utimesSync(source.write({ 'src/a': 'two' }).path('src/a'), 1000, 1000);
    expect((await checkProvenance(engine.images, source.request())).differences).toEqual(['src/a changed']);
    expect(textIn((await resolveImage(engine.images, source.request())).image.id, '/src/a')).toBe('two');
  });

  test('a copied .git counts by its commit, not by its bytes', async () => {
    const source = project({ Dockerfile: 'FROM scratch\nCOPY . /app\n' });
    source.commit();
    const { image, warnings } = await resolveImage(engine.images, source.request());
    expect(textIn(image.id, '/app/.git/HEAD')).toContain('main');
    expect(warnings).toMatchObject([{ code: 'git_in_image' }]);
    utimesSync(source.path('Dockerfile'), 1000, 1000);
    source.git('status');
    expect((await checkProvenance(engine.images, source.request())).match).toBe('content');
    source.commit();
    expect((await checkProvenance(engine.images, source.request())).differences).toEqual([
      expect.stringContaining('.git'),
    ]);
  });

  test.each([
    ['ENV REVISION=$REV', true],
    [`LABEL ${OCI.revision}=$REV`, false],
  ])('with revision_arg and %s, a new commit builds: %s', async (line, built) => {
    const source = project({ Dockerfile: `FROM scratch\nARG REV\n${line}\nCOPY unique /\n` });
    const request = source.request({ config: { revision_arg: 'REV' } });
    source.commit();
    await resolveImage(engine.images, request);
    const commit = source.commit();
    const { image, provenance } = await resolveImage(engine.images, request);
    expect(provenance).toMatchObject({ built, image_commit: commit, match: 'content' });
    expect(docker(['inspect', image.id]).includes(`REVISION=${commit}`)).toBe(built);
  });

  test('an image with ONBUILD keeps it, and it is not set off', async () => {
    const source = project({ Dockerfile: 'FROM scratch\nCOPY unique /\nONBUILD COPY absent /\n' });
    const { provenance } = await resolveImage(engine.images, source.request());
    expect(provenance.match).toBe('content');
    const child = buildByHand(`${provenance.image}-child`, `FROM ${provenance.image}\nENV A=1\n`);
    await expect(child).rejects.toThrow('absent');
  });
});

describe('edits during a build', () => {
  /** An engine on which something happens between the digest and the sending. */
  function interrupted(edit: () => void) {
    const edits = [edit];
    return new Proxy(engine.images, {
      get: (real, key: keyof Engine['images']) => {
        if (key === 'build') edits.pop()?.();
        return real[key].bind(real);
      },
    });
  }

  test.each([
    ['of the same size', 'two'],
    ['that shortens a file', '2'],
  ])('an edit %s is in both the image and its identity', async (_, text) => {
    const source = project({ Dockerfile, 'src/a': 'one' });
    const commit = source.commit();
    const { image } = await resolveImage(
      interrupted(() => source.write({ 'src/a': text })),
      source.request(),
    );
    expect(textIn(image.id, '/src/a')).toBe(text);
    expect(await checkProvenance(engine.images, source.request())).toMatchObject({
      match: 'content',
      image_commit: `${commit}-dirty`,
    });
  });

  test('a file that becomes a link is a link in both the image and its identity', async () => {
    const source = project({ Dockerfile, 'src/a': 'one', 'src/b': 'two' });
    const replace = () => {
      rmSync(source.path('src/a'));
      symlinkSync('b', source.path('src/a'));
    };
    const { image } = await resolveImage(interrupted(replace), source.request());
    expect(listingIn(image.id, '/src')).toContainEqual(expect.stringContaining('src/a -> b'));
    expect((await checkProvenance(engine.images, source.request())).match).toBe('content');
  });

  test('a file that vanishes does not cut the context short', async () => {
    const source = project({ Dockerfile, 'src/a': 'one', 'src/b': 'two' });
    const { image } = await resolveImage(
      interrupted(() => rmSync(source.path('src/a'))),
      source.request(),
    );
    expect(listingIn(image.id, '/src')).toEqual([expect.stringContaining('src/b')]);
    expect((await checkProvenance(engine.images, source.request())).match).toBe('content');
  });
});

describe('saying what differs', () => {
  test('names files, the Dockerfile, the target, an argument and a base', async () => {
    const text = 'ARG BASE\nFROM $BASE AS one\nCOPY src /src\nFROM one AS two\n';
    const source = project({
      Dockerfile: text,
      'src/a': '',
      'src/b': '',
      '.gitignore': '*.gen',
      '.dockerignore': 'notes',
    });
    const BASE = `${defaultName(source.root)}-base`;
    await buildByHand(BASE, 'FROM scratch\nENV A=1\n');
    source.commit();
    await resolveImage(engine.images, source.request({ config: { args: { BASE, MODE: 'a' } } }));
    source.write({ notes: 'ignored' });
    expect(
      (await checkProvenance(engine.images, source.request({ config: { args: { MODE: 'a', BASE } } }))).match,
    ).toBe('content');

    const old = await engine.images.inspect(BASE);
    await engine.images.remove(old?.id ?? BASE);
    await buildByHand(BASE, 'FROM scratch\nENV A=2\n');
    source.write({ Dockerfile: `${text}\n`, 'src/c.gen': '' });
    chmodSync(source.path('src/a'), statSync(source.path('src/a')).mode | 0o100);
    rmSync(source.path('src/b'));
    const request = source.request({ config: { target: 'one', args: { BASE, MODE: 'b' } }, build: 'never' });
    const { differences, ...provenance } = await checkProvenance(engine.images, request);
    expect(provenance).toMatchObject({ match: 'none', provenance_ok: false });
    expect(differences).toEqual([
      'Dockerfile changed',
      'the target is one, and was the last stage',
      'the build argument MODE changed',
      `the base image ${BASE} changed`,
      'src/a changed',
      'src/c.gen was added',
      'src/b was deleted',
    ]);
    await expect(resolveImage(engine.images, request)).rejects.toMatchObject({
      kind: 'untrusted',
      code: 'stale_image',
    });
    const allowed = await resolveImage(engine.images, { ...request, allowStale: true });
    expect(allowed).toMatchObject({
      provenance: { provenance_ok: false, built: false },
      warnings: [{ code: 'stale_image' }],
    });
  });

  test('works after save and load, in another folder, without the base', async () => {
    const source = project({ 'src/a': 'one' });
    const [name, base] = [defaultName(source.root), `${defaultName(source.root)}-base`];
    await buildByHand(base, 'FROM scratch\nENV A=1\n');
    const { image } = await resolveImage(
      engine.images,
      source.write({ Dockerfile: `FROM ${base}\nCOPY src /src\n` }).request(),
    );
    const saved = docker(['save', name]);
    docker(['rmi', '--force', image.id, base]);
    docker(['load'], saved);
    const copy = new Project();
    cpSync(source.root, copy.root, { recursive: true, filter: (path) => !path.endsWith('.dogfood') });
    expect((await checkProvenance(engine.images, copy.request({ name }))).match).toBe('content');
    expect(
      (await checkProvenance(engine.images, copy.write({ 'src/a': 'two' }).request({ name }))).differences,
    ).toEqual(['src/a changed']);
  });
});

describe("other people's images", () => {
  test('a child of our image is not this source, whatever it changes', async () => {
    const source = project({ Dockerfile, 'src/a': 'one' });
    source.commit();
    const parent = (await resolveImage(engine.images, source.request())).provenance.image;
    for (const [index, change] of ['WORKDIR /new', 'ENV A=1', 'ENTRYPOINT ["x"]', 'LABEL a=b'].entries()) {
      const name = `${parent}-${index}`;
      await buildByHand(name, `FROM ${parent}\n${change}\n`);
      expect(await checkProvenance(engine.images, source.request({ name }))).toMatchObject({
        match: 'none',
        provenance_ok: false,
      });
    }
  });

  test('a revision label matches a clean HEAD only', async () => {
    const source = project({});
    const name = defaultName(source.root);
    await buildByHand(name, `FROM scratch\nLABEL ${OCI.revision}=${source.commit()}\n`);
    const request = source.request({ build: 'never' });
    expect((await resolveImage(engine.images, request)).provenance).toMatchObject({
      match: 'revision',
      provenance_ok: true,
    });
    source.write({ untracked: '' });
    await expect(resolveImage(engine.images, request)).rejects.toThrow('uncommitted changes');
    source.commit();
    await expect(resolveImage(engine.images, request)).rejects.toThrow('claims revision');
  });

  test('an unlabelled image is refused, unless it is a ready one', async () => {
    const source = project({});
    const name = defaultName(source.root);
    await expect(resolveImage(engine.images, source.request({ build: 'never' }))).rejects.toMatchObject({
      kind: 'usage',
      code: 'no_image',
    });
    await buildByHand(name, 'FROM scratch\nENV A=1\n');
    await expect(resolveImage(engine.images, source.request({ build: 'never' }))).rejects.toMatchObject({
      kind: 'untrusted',
    });
    const ready = await resolveImage(
      engine.images,
      source.request({ config: { use: 'localhost:1/overridden' }, name }),
    );
    expect(ready.provenance).toMatchObject({ image: name, match: 'none', provenance_ok: false, ready_image: true });
  });
});
