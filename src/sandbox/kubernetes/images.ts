import { readFileSync } from 'node:fs';
import type { KubernetesConfig } from '../../config/kubernetes.js';
import { remembered } from '../../core/async/remembered.js';
import { ignore } from '../../core/async/scope.js';
import { digestOf, sha256 } from '../../core/digest.js';
import { packageFile } from '../../core/disk/files.js';
import { brokenError } from '../../core/errors.js';
import type { ImageInfo, Images, Labels, ProgressOptions } from '../../engine/images.js';
import { fits } from '../../engine/platform.js';
import { fileEntry, nestTree, type Tree, treeDigest, treeOf } from '../../tree/tree.js';
import { extendImage } from '../extend-image.js';
import { LABEL } from '../labels.js';
import { NODE_IMAGES } from '../relay/image.js';
import { CACHED_FOR_A_PROJECT, type CachePruning, type CacheRequest, STAND_IN } from '../types.js';
import { CACHED, PROGRAMS } from './helper/layout.js';

const HELPER = 'localhost/dogfood-helper';
const PROGRAM_FILES = [
  'dist/helper.cjs',
  'docker/container/relay.mjs',
  'docker/container/forwarder.mjs',
  'docker/container/pod/init.sh',
];

type ImageConfig = Pick<KubernetesConfig, 'helper_image'> & { registry: string };

export interface PushedImage extends ImageInfo {
  /** `repository@sha256:...` */
  reference: string;
}

/** A cached folder is named by the tag of the image that holds it. */
export function cachedImage(id: string): string {
  return `${HELPER}:${id}`;
}

function cachedId(helper: string, key: string): string {
  return `cached-${digestOf([helper, key]).slice(-24)}`;
}

/** The lines of a Dockerfile that remove these paths from the cached folder. The helper is only sure to have Node. */
function removing(paths: string[]): string[] {
  const script = 'for (const path of process.argv.slice(1)) fs.rmSync(path, { recursive: true, force: true })';
  const argv = ['node', '-e', script, ...paths.map((path) => `${CACHED}/${path}`)];
  return paths.length > 0 ? [`RUN ${JSON.stringify(argv)}`] : [];
}

/** Removes them from the engine. What was pushed is for the registry to remove. */
export async function pruneCachedImages(
  images: Images,
  { project, keep, dryRun }: CachePruning,
  inUse: unknown[] = [],
): Promise<string[]> {
  const removed: string[] = [];
  for (const id of (await images.list({ label: `${LABEL.cache}=${sha256(project)}` })).slice(keep)) {
    const { tags = [], labels = {} } = (await images.inspect(id)) ?? {};
    const name = labels[LABEL.filled];
    if (!name || inUse.includes(name)) continue;
    if (!dryRun) for (const tag of tags) await images.remove(tag);
    removed.push(name);
  }
  return removed;
}

/** Gets images from the engine that builds them to the cluster's registry, each once. */
export class ClusterImages {
  readonly #images: Images;
  readonly #config: ImageConfig;
  readonly #options: ProgressOptions;
  readonly #pushed = new Map<string, Promise<PushedImage>>();
  readonly #built = new Map<string, Promise<string>>();

  constructor(images: Images, config: ImageConfig, options: ProgressOptions) {
    this.#images = images;
    this.#config = config;
    this.#options = options;
  }

  push(name: string): Promise<PushedImage> {
    return remembered(this.#pushed, name, async () => {
      const image = await this.#images.inspect(name);
      if (!image) throw brokenError('image_lost', `the image ${name} is no longer on the engine`, 'Run again.');
      const { registry } = this.#config;
      return { ...image, reference: `${registry}@${await this.#images.push(image.id, registry, this.#options)}` };
    });
  }

  /** The name of the image of a pod's helper. */
  helper(): Promise<string> {
    return remembered(this.#built, HELPER, async () => {
      const base = await this.#findBase();
      const read = (path: string): [string, ReturnType<typeof fileEntry>] => [
        path.replace(/.*\//, ''),
        fileEntry(readFileSync(packageFile(path))),
      ];
      const tree = nestTree(PROGRAMS.slice(1), treeOf(PROGRAM_FILES.map(read)));
      const tag = `${HELPER}:${digestOf([base.id, await this.#images.wantedPlatform(), treeDigest(tree)]).slice(-24)}`;
      return this.#extend(base.name, tag, async () => tree);
    });
  }

  /** Nodes share no disk, so a cached folder is one more layer on the helper's image, or on that of another folder. */
  async cacheFolder(request: CacheRequest): Promise<string> {
    const helper = await this.helper();
    const id = cachedId(helper, request.key);
    return remembered(this.#built, id, async () => {
      if (!(await this.#images.inspect(cachedImage(id)))) await this.#fill(helper, id, request);
      return id;
    });
  }

  async #fill(helper: string, id: string, { project, content, change }: CacheRequest): Promise<void> {
    const labels = { [LABEL.cache]: sha256(project), [LABEL.filled]: id };
    const build = (base: string, tree: Tree, lines?: string[]): Promise<string> =>
      this.#extend(base, cachedImage(id), async () => nestTree(CACHED.slice(1), tree), { labels, lines });
    const changed = await change?.();
    const below = changed && cachedId(helper, changed.base);
    await pruneCachedImages(this.#images, { project, keep: CACHED_FOR_A_PROJECT - 1 }, [below]);
    const canStack =
      below && changed.removed.every((path) => path.isWellFormed()) && (await this.#images.inspect(cachedImage(below)));
    // The removal fails if the engine cannot run the helper's platform, or if the paths are too many for one line.
    if (canStack && (await build(cachedImage(below), changed.written, removing(changed.removed)).catch(ignore))) return;
    this.#options.signal?.throwIfAborted();
    await build(helper, await content());
  }

  async #findBase(): Promise<{ name: string; id: string }> {
    const { helper_image } = this.#config;
    const [wanted, ...others] = helper_image ? [helper_image] : NODE_IMAGES;
    const platform = await this.#images.wantedPlatform();
    for (const name of [wanted, ...others]) {
      const image = await this.#images.inspect(name);
      if (image && fits(image, platform)) return { name, id: image.id };
    }
    this.#options.onProgress?.(
      `pulling ${wanted} for the pods' helper (once; helper_image under [kubernetes] names another)`,
    );
    return { name: wanted, id: (await this.#images.pull(wanted, { ...this.#options, platform })).id };
  }

  async #extend(
    base: string,
    tag: string,
    content: () => Promise<Tree>,
    { labels = {}, lines = [] }: { labels?: Labels; lines?: string[] | undefined } = {},
  ): Promise<string> {
    const { signal } = this.#options;
    const platform = await this.#images.wantedPlatform();
    await extendImage(this.#images, { base, tag, content, labels, lines, platform, owner: STAND_IN, signal });
    return tag;
  }
}
