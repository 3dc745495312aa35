export const DOCKER_HUB = 'docker.io';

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
  const [, host = DOCKER_HUB] = /^(localhost|[^/]*[.:][^/]*)\//.exec(repository) ?? [];
  return { registry: host === 'index.docker.io' ? DOCKER_HUB : host, repository, tag, digest };
}
