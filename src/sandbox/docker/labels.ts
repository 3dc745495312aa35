/** On every container and volume that we make. */
export const LABEL = {
  session: 'dogfood.session',
  /** The launcher's process, by which `clean` tells leftovers from live work. */
  owner: 'dogfood.owner',
  role: 'dogfood.role',
} as const;
