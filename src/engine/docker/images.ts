import type { Readable } from 'node:stream';
import type Dockerode from 'dockerode';
import { digestOf } from '../../core/digest.js';
import { brokenError } from '../../core/errors.js';
import type { BuildSpec, ImageInfo, Images, Labels } from '../images.js';
import { parseReference } from '../reference.js';
import type { EngineInfo } from '../types.js';
import { type Client, statusOf, unlessMissing } from './api/client.js';
import { failureIn, messagesOf } from './api/messages.js';
import type { Builder } from './build/build.js';

/** Engines differ in how they spell an empty setting, and in which of the rest they show. */
function contentsOf({ Os, Architecture, RootFS, Config }: Dockerode.ImageInspectInfo): string {
  const { Env, Entrypoint, Cmd, User, WorkingDir, Volumes, ExposedPorts } = Config ?? {};
  const { StopSignal, Healthcheck, Shell } = (Config ?? {}) as Record<string, unknown>;
  const lists = [RootFS?.Layers, Env, Entrypoint, Cmd, Shell].map((list) => list ?? []);
  const sets = [Volumes, ExposedPorts].map((set) => Object.keys(set ?? {}).sort());
  const check = Object.entries(Healthcheck ?? {})
    .filter(([, value]) => value)
    .sort();
  return digestOf([Os, Architecture, lists, sets, User || '', WorkingDir || '/', StopSignal || '', check]);
}

export class DockerImages implements Images {
  readonly #client: Client;
  readonly #info: () => Promise<EngineInfo>;
  #builder: Promise<Builder> | undefined;

  constructor(client: Client, info: () => Promise<EngineInfo>) {
    this.#client = client;
    this.#info = info;
  }

  async describeBuilder(): ReturnType<Images['describeBuilder']> {
    const { arch, name } = await this.#info();
    return { arch, readsSyntaxLine: name !== 'podman' };
  }

  async inspect(reference: string): Promise<ImageInfo | undefined> {
    // A digest overrules the tag beside it, which not every engine knows.
    const { repository, digest } = parseReference(reference);
    const path = `/images/${digest ? `${repository}@${digest}` : reference}/json`;
    const image = await unlessMissing(this.#client.call<Dockerode.ImageInspectInfo>({ method: 'GET', path }));
    if (!image) return undefined;
    const { Labels, Entrypoint, Cmd, Volumes, OnBuild } = image.Config ?? {};
    return {
      id: image.Id,
      tags: image.RepoTags ?? [],
      labels: Labels ?? {},
      entrypoint: [Entrypoint ?? []].flat(),
      cmd: Cmd ?? [],
      volumes: Object.keys(Volumes ?? {}),
      triggers: OnBuild ?? [],
      registryDigests: image.RepoDigests ?? [],
      contents: contentsOf(image),
    };
  }

  async build(spec: BuildSpec): Promise<ImageInfo> {
    const { build, findBuilder } = await import('./build/build.js');
    this.#builder ??= findBuilder(this.#client, await this.#info());
    await build(this.#client, await this.#builder, spec);
    return this.#made(spec.tag);
  }

  async pull(reference: string, options: Parameters<Images['pull']>[1] = {}): Promise<ImageInfo> {
    const { pull } = await import('./registry/pull.js');
    await pull(this.#client, reference, options);
    return this.#made(reference);
  }

  async import(tar: Readable, { tag, labels }: { tag: string; labels: Labels }): Promise<ImageInfo> {
    const quoted = (text: string): string => `"${text.replace(/["\\$]/g, '\\$&')}"`;
    const pairs = Object.entries(labels).map(([key, value]) => `LABEL ${key}=${quoted(value)}`);
    const query = { fromSrc: '-', repo: tag, changes: pairs };
    for await (const message of messagesOf(this.#client, { path: '/images/create', query, upload: tar })) {
      const failure = failureIn(message);
      if (failure) throw brokenError('import_failed', `cannot import ${tag}: ${failure}`, 'Run `dogfood doctor`.');
    }
    return this.#made(tag);
  }

  async tag(id: string, name: string): Promise<void> {
    const { repository, tag } = parseReference(name);
    await this.#client.call({ method: 'POST', path: `/images/${id}/tag`, query: { repo: repository, tag } });
  }

  async list(filter: { label: string } | { repository: string }): Promise<string[]> {
    const filters = JSON.stringify('label' in filter ? { label: [filter.label] } : { reference: [filter.repository] });
    const request = { method: 'GET', path: '/images/json', query: { filters } } as const;
    const images = await this.#client.call<Dockerode.ImageInfo[]>(request);
    return images.sort((a, b) => b.Created - a.Created).map(({ Id }) => Id);
  }

  async remove(reference: string): Promise<boolean> {
    try {
      // An untagged parent may be somebody else's image.
      const query = { noprune: true };
      await unlessMissing(this.#client.call({ method: 'DELETE', path: `/images/${reference}`, query }));
      return true;
    } catch (error) {
      if (statusOf(error) === 409) return false;
      throw error;
    }
  }

  async #made(reference: string): Promise<ImageInfo> {
    const image = await this.inspect(reference);
    if (image) return image;
    const message = `the engine reported no failure, but does not have ${reference}`;
    throw brokenError('image_lost', message, 'Check that nothing else is removing images, and try again.');
  }
}
