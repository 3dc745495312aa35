import { execFileSync } from 'node:child_process';
import { afterAll, onTestFinished } from 'vitest';
import { Scope } from '../../../src/core/async/scope.js';
import { connectEngine } from '../../../src/engine/connect.js';
import type { Engine } from '../../../src/engine/types.js';
import { defaultName, ownRepository } from '../../../src/image/build/tags.js';
import { Project } from '../../unit/image/project.js';

export const BASE = 'dogfood-base:local';

const scope = new Scope();
afterAll(() => scope.close());
export const engine: Engine = connectEngine(scope);

/** The real client, as a witness. Debian's has BuildKit built in, where newer ones need a plug-in. */
export function docker(args: string[], input?: string | Buffer): Buffer {
  const env = { ...process.env, PATH: `/usr/bin:${process.env.PATH}`, DOCKER_HOST: engine.endpoint.url };
  return execFileSync('docker', args, { env, stdio: 'pipe', ...(input && { input }) });
}

export function removeAfterTest(...tags: string[]): void {
  onTestFinished(async () => {
    for (const tag of tags) await engine.images.remove(tag);
  });
}

export async function tagsOf(root: string): Promise<string[]> {
  const ids = await engine.images.list({ repository: ownRepository(root) });
  const images = await Promise.all(ids.map((id) => engine.images.inspect(id)));
  return images.flatMap((image) => image?.tags.filter((tag) => tag.startsWith(ownRepository(root))) ?? []);
}

/** A project whose images go when the test ends. Each differs from all others, so that tests share no image. */
export function project(files: Record<string, string>): Project {
  const made = new Project(files);
  onTestFinished(async () => {
    for (const tag of [defaultName(made.root), ...(await tagsOf(made.root))]) await engine.images.remove(tag);
  });
  return made.write({ unique: made.root });
}

/** Builds as somebody other than dogfood would. */
export async function buildByHand(tag: string, dockerfile: string): Promise<string> {
  removeAfterTest(tag);
  const spec = { tag, files: [], dockerfile: { text: Buffer.from(dockerfile) } };
  return (await engine.images.build(spec)).id;
}

/** A folder of an image, as a tar archive. */
function archiveFrom(image: string, path: string): Buffer {
  const container = docker(['create', image, 'none']).toString().trim();
  try {
    return docker(['cp', `${container}:${path}`, '-']);
  } finally {
    docker(['rm', container]);
  }
}

export function textIn(image: string, path: string): string {
  return execFileSync('tar', ['-xO'], { input: archiveFrom(image, path), encoding: 'utf8' });
}

/** Mode, owner, size, name and link target of all that is below a folder. */
export function listingIn(image: string, path: string): string[] {
  const listing = execFileSync('tar', ['-tv', '--numeric-owner'], {
    input: archiveFrom(image, path),
    encoding: 'utf8',
  });
  const lines = listing.trim().split('\n').slice(1);
  return lines.map((line) => line.replace(/ \d{4}-\d\d-\d\d \d\d:\d\d/, '').replace(/ +/g, ' ')).sort();
}
