import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import * as z from 'zod';
import { sha256 } from '../core/digest.js';
import { errnoOf, messageOf, usageError } from '../core/errors.js';
import type { Endpoint } from './types.js';

type Env = Readonly<Record<string, string | undefined>>;

export function dockerConfigFolder(env: Env): string {
  return resolve(env.DOCKER_CONFIG || join(env.HOME || homedir(), '.docker'));
}

/** Reads one of the Docker CLI's JSON files; undefined if there is none. */
export function readDockerFile<T>(file: string, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(readFileSync(file, 'utf8').trim() || '{}'));
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EACCES'].includes(errnoOf(error) ?? '')) return undefined;
    // A JSON error quotes the file, which may hold logins.
    const why = error instanceof SyntaxError ? 'it is not valid JSON' : messageOf(error);
    throw usageError('bad_docker_config', `cannot read ${file}: ${why}`, 'Mend that file, or set DOCKER_HOST.');
  }
}

function fromHost(host: string, origin: string, env: Env): Endpoint {
  const url = host.includes('://') ? host : `tcp://${host}`;
  if (!/^(unix:\/\/.|(tcp|ssh):\/\/[^/])/.test(url) || (!url.startsWith('unix:') && !URL.canParse(url))) {
    const hint = 'Use unix:///path/to/socket, tcp://host:port or ssh://user@host.';
    throw usageError('bad_endpoint', `${origin} names an engine address that dogfood cannot use: ${host}`, hint);
  }
  // Paths are made absolute for the reaper, which works from another folder.
  if (url.startsWith('unix:')) return { url: `unix://${resolve(url.slice('unix://'.length))}`, origin };
  if (!url.startsWith('tcp:') || !(env.DOCKER_TLS_VERIFY || env.DOCKER_TLS)) return { url, origin };
  const folder = resolve(env.DOCKER_CERT_PATH || dockerConfigFolder(env));
  return { url, origin, tls: { folder, verify: Boolean(env.DOCKER_TLS_VERIFY) } };
}

function fromContext(name: string, namedBy: string, env: Env): Endpoint {
  const contexts = join(dockerConfigFolder(env), 'contexts');
  const docker = z.object({ Host: z.string(), SkipTLSVerify: z.boolean().optional() });
  const metaFile = join(contexts, 'meta', sha256(name), 'meta.json');
  const meta = readDockerFile(metaFile, z.object({ Endpoints: z.object({ docker }) }))?.Endpoints.docker;
  if (!meta) {
    const hint = 'See `docker context ls`, and pick one with `docker context use`.';
    throw usageError('no_context', `the Docker context "${name}" (from ${namedBy}) does not exist`, hint);
  }
  const endpoint = fromHost(meta.Host, `context "${name}" (from ${namedBy})`, {});
  const folder = join(contexts, 'tls', sha256(name), 'docker');
  const secure = endpoint.url.startsWith('tcp:') && (existsSync(folder) || meta.SkipTLSVerify);
  return secure ? { ...endpoint, tls: { folder, verify: !meta.SkipTLSVerify } } : endpoint;
}

/** Finds the engine in the Docker CLI's order. */
export function findEndpoint(env: Env = process.env): Endpoint {
  if (env.DOCKER_HOST) return fromHost(env.DOCKER_HOST, 'DOCKER_HOST', env);
  const configFile = join(dockerConfigFolder(env), 'config.json');
  const context =
    env.DOCKER_CONTEXT ||
    readDockerFile(configFile, z.object({ currentContext: z.string().optional() }))?.currentContext;
  if (context && context !== 'default') {
    return fromContext(context, env.DOCKER_CONTEXT ? 'DOCKER_CONTEXT' : configFile, env);
  }
  return { url: 'unix:///var/run/docker.sock', origin: 'the default socket' };
}

/** Whether the engine may share our file system. */
export function isLocal({ url }: Endpoint): boolean {
  return /^(unix:|tcp:\/\/(localhost|127\.[\d.]+|\[::1\])(:|\/|$))/.test(url);
}
