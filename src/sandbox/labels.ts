/** The first three are on every container and volume of a session. */
export const LABEL = {
  session: 'dogfood.session',
  /** The launcher's process, by which `clean` tells leftovers from live work. */
  owner: 'dogfood.owner',
  role: 'dogfood.role',
  /** On a volume that outlasts its session, in place of that label: a digest of the project's folder. */
  cache: 'dogfood.cache',
  made: 'dogfood.made',
  /** The name of the volume that this one declares to be complete. */
  filled: 'dogfood.filled',
} as const;
