import { shortDigest } from '../core/text/format.js';

export const DOCKER_HUB = 'docker.io';
const REGISTRY = /^(localhost|[^/.:]*[.:][^/]*)\//;

/** The parts of `[registry/]path[:tag][@digest]`. */
export interface Reference {
  registry: string;
  /** As written, with its registry. */
  repository: string;
  tag: string;
  digest: string | undefined;
}

export function parseReference(reference: string): Reference {
  const [name = '', digest] = reference.split('@');
  const [, repository = name, tag = 'latest'] = /^(.*):([^:/]+)$/.exec(name) ?? [];
  const [, host = DOCKER_HUB] = REGISTRY.exec(repository) ?? [];
  return { registry: host === 'index.docker.io' ? DOCKER_HUB : host, repository, tag, digest };
}

/** One spelling for all those of a name: `node` is `docker.io/library/node:latest`. A digest overrules a tag. */
export function fullName(reference: string): string {
  const { registry, repository, tag, digest } = parseReference(reference);
  const path = repository.replace(REGISTRY, '');
  const library = registry === DOCKER_HUB && !path.includes('/') ? 'library/' : '';
  return `${registry}/${library}${path}${digest ? `@${digest}` : `:${tag}`}`;
}

/** The name under which an image is pushed. It stays on the engine, which remembers the digest only as long. */
export function pushedTag(repository: string, id: string): string {
  return `${repository}:dogfood-${shortDigest(id)}`;
}

export function isPushedTag(reference: string): boolean {
  return /:dogfood-[\da-f]{12}$/.test(reference);
}
