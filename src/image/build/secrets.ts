import { DiskCache, remembered } from '../../core/disk/cache.js';
import { usageError } from '../../core/errors.js';
import { printable } from '../../core/text/format.js';
import type { Masker } from '../../secrets/masker.js';
import type { BuildSource } from '../provenance/source.js';
import type { ImageRequest } from '../request.js';
import type { ResolvedImage } from '../resolve.js';

/** Room for the environment of every fixture of a large suite. */
const REMEMBERED_IMAGES = 2000;

function secretRefusal(name: string, place: string, fix: string): Error {
  const message = `the value of ${name} is in ${place}, and a credential must never enter an image`;
  return usageError(
    'secret_in_build',
    message,
    `${fix} If it is no secret, set it with env under [subject], or args under [image], instead.`,
  );
}

export function copiedSecretRefusal(name: string, path: string): Error {
  return secretRefusal(name, printable(path), 'Add that file to .dockerignore, or take the value out.');
}

/** An image that was built earlier may come from a command that did not know these credentials. */
export async function refuseCopiedSecrets(
  { image, context, provenance }: ResolvedImage,
  { masker, cacheFolder }: ImageRequest,
): Promise<void> {
  if (!context || masker.isEmpty) return;
  const cache = new DiskCache<true>(cacheFolder, 'no-secrets', REMEMBERED_IMAGES);
  await remembered(cache, image.contents + masker.fingerprint, async () => {
    for (const { path, read } of provenance.built ? [] : await context.files()) {
      const [name] = masker.find(read());
      if (name) throw copiedSecretRefusal(name, path);
    }
    return true as const;
  });
}

/** The files of the context are checked as they are sent. */
export function refuseSecrets({ args, layout }: BuildSource, masker: Masker): void {
  const places = Object.entries(args).map(([arg, value]) => [`the build argument ${arg}`, Buffer.from(value)] as const);
  for (const [place, bytes] of [...places, ['the Dockerfile', layout.dockerfileText] as const]) {
    const [name] = masker.find([bytes]);
    if (name)
      throw secretRefusal(
        name,
        place,
        'Remove it from there; the subject gets it when it runs, and a build from --mount=type=secret.',
      );
  }
}
