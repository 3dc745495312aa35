import type Dockerode from 'dockerode';
import type { ImageInfo, Images } from '../images.js';
import { type Client, unlessMissing } from './client.js';

export class DockerImages implements Images {
  readonly #client: Client;

  constructor(client: Client) {
    this.#client = client;
  }

  async inspect(reference: string): Promise<ImageInfo | undefined> {
    const path = `/images/${reference}/json`;
    const image = await unlessMissing(this.#client.call<Dockerode.ImageInspectInfo>({ method: 'GET', path }));
    if (!image) return undefined;
    const { Labels, Entrypoint, Cmd, Volumes } = image.Config ?? {};
    return {
      id: image.Id,
      labels: Labels ?? {},
      entrypoint: [Entrypoint ?? []].flat(),
      cmd: Cmd ?? [],
      volumes: Object.keys(Volumes ?? {}),
    };
  }
}
