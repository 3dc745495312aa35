import { hash } from 'node:crypto';

/** Lower-case hex, as sha256sum prints it. */
export function sha256(data: string | Uint8Array): string {
  return hash('sha256', data);
}

/** The digest of a JSON value. Key order counts, so build the value the same way each time. */
export function digestOf(value: unknown): string {
  return `sha256:${sha256(JSON.stringify(value))}`;
}
