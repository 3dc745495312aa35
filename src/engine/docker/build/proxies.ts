import { join } from 'node:path';
import * as z from 'zod';
import { dockerConfigFolder, readDockerFile } from '../../endpoint.js';
import type { Endpoint } from '../../types.js';

const configSchema = z.object({ proxies: z.record(z.string(), z.record(z.string(), z.string())).nullish() });

/** The build arguments that the Docker CLI makes of `proxies` in its config. Builders keep them out of the image. */
export function proxyArgs({ url }: Endpoint): Record<string, string> {
  const proxies = readDockerFile(join(dockerConfigFolder(process.env), 'config.json'), configSchema)?.proxies;
  const settings = proxies?.[url] ?? proxies?.default ?? {};
  const args = ['http', 'https', 'ftp', 'no', 'all'].flatMap((kind) => {
    const value = settings[`${kind}Proxy`];
    return value ? [`${kind}_proxy`, `${kind.toUpperCase()}_PROXY`].map((name) => [name, value]) : [];
  });
  return Object.fromEntries(args);
}
