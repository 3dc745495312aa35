import { join } from 'node:path';
import { execa } from 'execa';
import * as z from 'zod';
import { dockerConfigFolder, readDockerFile } from '../../endpoint.js';
import { DOCKER_HUB } from '../../reference.js';

const HUB_ADDRESS = 'https://index.docker.io/v1/';
const HELPER_TIMEOUT_MS = 60_000;

const text = z.string().optional();
const configSchema = z.object({
  auths: z
    .record(
      z.string(),
      z.object({ auth: text, username: text, password: text, identitytoken: text, registrytoken: text }),
    )
    .nullish(),
  credsStore: text,
  credHelpers: z.record(z.string(), z.string()).nullish(),
});
const helperReply = z.object({ Username: z.string(), Secret: z.string() });

/** As the engine takes it in X-Registry-Auth. */
type Login = Partial<Record<'username' | 'password' | 'identitytoken' | 'registrytoken', string | undefined>>;

export interface LoginSearch {
  login: Login & { serveraddress: string };
  /** Why a credential helper gave no answer. A public image can still be pulled. */
  helperError?: string;
}

function hostOf(address: string): string {
  return address.replace(/^https?:\/\//, '').replace(/\/.*/, '');
}

async function askHelper(helper: string, serveraddress: string, signal?: AbortSignal): Promise<LoginSearch> {
  const program = `docker-credential-${helper}`;
  const options = { input: serveraddress, reject: false, cleanup: false, timeout: HELPER_TIMEOUT_MS } as const;
  const { failed, stdout, code } = await execa(program, ['get'], {
    ...options,
    ...(signal && { cancelSignal: signal }),
  });
  signal?.throwIfAborted();
  if (failed && /credentials not found/i.test(stdout ?? '')) return { login: { serveraddress } };
  try {
    const { Username: username, Secret: password } = helperReply.parse(JSON.parse(stdout));
    return {
      login: { serveraddress, ...(username === '<token>' ? { identitytoken: password } : { username, password }) },
    };
  } catch {
    // What it printed may hold a password, so it is not repeated.
    return { login: { serveraddress }, helperError: `${program} ${code === 'ENOENT' ? 'is not on PATH' : 'failed'}` };
  }
}

/** The user's login for a registry, found as the Docker CLI finds it. */
export async function findLogin(registry: string, signal?: AbortSignal): Promise<LoginSearch> {
  const serveraddress = registry === DOCKER_HUB ? HUB_ADDRESS : registry;
  const config = readDockerFile(join(dockerConfigFolder(process.env), 'config.json'), configSchema);
  const entryIn = <T>(table: Record<string, T> | null | undefined): T | undefined =>
    Object.entries(table ?? {}).find(([address]) => hostOf(address) === hostOf(serveraddress))?.[1];
  const helper = entryIn(config?.credHelpers) ?? config?.credsStore;
  if (helper) return askHelper(helper, serveraddress, signal);
  const { auth = '', ...stored } = entryIn(config?.auths) ?? {};
  const [, username, password] = /^([^:]*):(.*)$/s.exec(Buffer.from(auth, 'base64').toString()) ?? [];
  return { login: { serveraddress, ...stored, ...(username && { username, password }) } };
}
