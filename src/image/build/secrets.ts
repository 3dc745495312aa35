import { usageError } from '../../core/errors.js';
import type { Masker } from '../../secrets/masker.js';
import type { BuildSource } from '../provenance/source.js';

export function secretRefusal(name: string, place: string, fix: string): Error {
  const message = `the value of ${name} is in ${place}, and a credential must never enter an image`;
  return usageError(
    'secret_in_build',
    message,
    `${fix} If it is no secret, set it with env under [subject], or args under [image], instead.`,
  );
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
