import type { ImageInfo } from './images.js';

/** What the kernel says of a program for a processor that it cannot emulate. */
export const CANNOT_EXECUTE = /exec format error/i;
export const EMULATOR_HINT = "install qemu-user-static on the engine's host, or use an image for its own platform.";

/** As Docker and Kubernetes spell it: `amd64` for `linux/amd64`. */
export function archOf(platform: string): string {
  return platform.split('/')[1] ?? '';
}

/** Any image fits if no platform is wanted. Variants, such as `v8`, count only if both name one. */
export function fits({ platform }: Pick<ImageInfo, 'platform'>, wanted: string | undefined): boolean {
  const own = platform.split('/');
  return (wanted ?? platform).split('/').every((part, at) => part === (own[at] ?? part));
}
