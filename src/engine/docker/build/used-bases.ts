import type { UsedBase } from '../../images.js';

// Neither builder lists its bases, but each names them in the titles of its steps.

const LOOKED_UP = /^(?:\[[^\]]*\] load metadata|resolve image config) for (?:docker-image:\/\/)?(\S+)$/;
const READ = /^(?:(?:\[[^\]]*\] )?FROM |docker-image:\/\/)(\S+)$/;
/** Docker 20.10 does this for `COPY --from`. */
const READ_WITHOUT_LOOK_UP = /^FROM ([^\s@]+)$/;
const CLASSIC_FROM = /^(?:\[\d+\/\d+\] )?STEP 1\/\d+: FROM (?:--\S+ )*(\S+)(?: AS (\S+))?$/;

/**
 * BuildKit looks each name up, and then reads the image, with the digest if it found one. A step that reads may also
 * be that of another build, which shares its work with ours, so the look-ups say which images count.
 */
function usedByBuildKit(titles: string[]): UsedBase[] {
  const named = (pattern: RegExp): string[] => titles.flatMap((title) => pattern.exec(title)?.[1] ?? []);
  const references = new Set([...named(LOOKED_UP), ...named(READ_WITHOUT_LOOK_UP)]);
  const resolved = named(READ).filter((name) => !references.has(name));
  const digests = new Map(resolved.map((name) => [name.split('@')[0], name.split('@')[1]]));
  return [...references].map((reference) => ({ reference, digest: digests.get(reference) }));
}

/** The classic builder shows an earlier stage by its name or by its image's id. */
function usedByClassic(titles: string[]): UsedBase[] {
  const stages = new Set(['scratch']);
  return titles.flatMap((title) => {
    const [, reference, stage] = CLASSIC_FROM.exec(title) ?? [];
    const isImage = reference !== undefined && !stages.has(reference) && !/^[\da-f]{64}$/.test(reference);
    if (stage) stages.add(stage);
    return isImage ? [{ reference }] : [];
  });
}

export function usedBases(titles: string[]): UsedBase[] {
  return [...usedByBuildKit(titles), ...usedByClassic(titles)];
}
