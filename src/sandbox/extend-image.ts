import type { BuildSpec, ImageInfo, Images } from '../engine/images.js';
import { packTar } from '../tree/tar/pack.js';
import type { Entry } from '../tree/tree.js';
import type { User } from '../tree/write.js';

export interface Extension extends Pick<BuildSpec, 'tag' | 'labels' | 'platform' | 'signal'> {
  /** A builder takes a name, and no id. */
  base: string;
  /** By their paths from the root. Only asked for if the engine lacks the tag. */
  content(): Promise<Iterable<readonly [string, Entry]>>;
  owner: User;
  /** Further lines of the Dockerfile. */
  lines?: string[];
}

/** Finds or builds an image that is another with more files. */
export async function extendImage(images: Images, extension: Extension): Promise<ImageInfo> {
  const { base, content, owner, lines = [], ...spec } = extension;
  const known = await images.inspect(spec.tag);
  if (known) return known;
  const entries = await content();
  const read = (): Iterable<Buffer> => packTar(entries, owner);
  let size = 0;
  for (const chunk of read()) size += chunk.length;
  const layer = [...entries].length > 0 ? ['ADD layer.tar /'] : [];
  return images.build({
    ...spec,
    platform: spec.platform ?? (await images.inspect(base))?.platform,
    files: [{ type: 'file', path: 'layer.tar', mode: 0o644, mtime: Date.now() / 1000, size, read }],
    dockerfile: { text: Buffer.from([`FROM ${base}`, ...layer, ...lines, ''].join('\n')) },
  });
}
