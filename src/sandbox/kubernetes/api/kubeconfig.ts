import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
// The package's index loads the code of every API, which takes half a second.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { parse } from 'yaml';
import { decodeText, readUserFile } from '../../../config/toml.js';
import { messageOf, usageError } from '../../../core/errors.js';
import { proxyFor } from '../../../core/host/proxy.js';
import { printable } from '../../../core/text/format.js';
import { Login, type LoginSource } from './login.js';

/** Where the client turns if it finds no kubeconfig. */
const NO_CLUSTER = 'http://localhost:8080';
const HINT = 'Set KUBECONFIG, or context under [kubernetes], so that `kubectl get pods` would work.';
export const REQUEST_MS = 30_000;

type Options = Parameters<KubeConfig['applyToHTTPSOptions']>[0];

/** The client's own, with kubectl's way to log in. */
export class Kubeconfig extends KubeConfig {
  login: Login | undefined;

  override async applyToHTTPSOptions(options: Options): Promise<void> {
    await this.login?.applyTo(options);
    await super.applyToHTTPSOptions(options);
    // The client would wait for ever for the start of a reply. Its watch reads one option, and its WebSocket the other.
    Object.assign(options, { timeout: REQUEST_MS, handshakeTimeout: REQUEST_MS });
  }
}

interface File {
  config: KubeConfig;
  logins: (LoginSource & { name: string })[];
}

function readFile(path: string): File {
  const [config, folder] = [new KubeConfig(), dirname(resolve(path))];
  const text = decodeText(readUserFile(path, 'a kubeconfig'), path);
  try {
    const content: { users?: { name: string; user?: LoginSource }[] } = parse(text, { merge: true }) ?? {};
    // Like kubectl, we mind only the entries that are used.
    config.loadFromString(JSON.stringify(content), { onInvalidEntry: 'filter' });
    config.makePathsAbsolute(folder);
    return { config, logins: (content.users ?? []).map(({ name, user }) => ({ ...user, name, folder })) };
  } catch (error) {
    // The rest of a parser's message quotes the file, which holds keys.
    const why = messageOf(error).replace(/:?\n.*/s, '');
    throw usageError('no_kubeconfig', `cannot read the kubeconfig ${path}: ${why}`, HINT);
  }
}

/** The client's own merge refuses a missing file and a repeated name. With kubectl, the first of each name counts. */
function merge(files: File[], into: KubeConfig): void {
  const configs = files.map(({ config }) => config);
  into.loadFromOptions({
    clusters: configs.flatMap(({ clusters }) => clusters),
    contexts: configs.flatMap(({ contexts }) => contexts),
    users: configs.flatMap(({ users }) => users.map((user) => ({ ...user, exec: undefined }))),
    currentContext: configs.map(({ currentContext }) => currentContext).find(Boolean) ?? '',
  });
}

function noCluster(config: KubeConfig, context: string | undefined): Error {
  const usable = config.contexts.filter(({ cluster }) => config.getCluster(cluster)?.server !== NO_CLUSTER);
  const names = [...new Set(usable.map(({ name }) => name))];
  const known = names.length > 0 ? ` (its contexts: ${printable(names.join(', '))})` : '';
  const message = `the kubeconfig names no cluster${context ? ` for the context ${context}` : ''}${known}`;
  return usageError('no_kubeconfig', message, HINT);
}

/** kubectl takes a bare `host:port` too. */
function addressOf(server: string): string {
  return (server.includes('://') ? server : `https://${server}`).replace(/\/+$/, '');
}

/** Finds the cluster and the login that kubectl would use. */
export function loadKubeconfig(context: string | undefined): Kubeconfig {
  const paths = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const files = (paths.length > 0 ? paths : [join(homedir(), '.kube/config')]).filter(existsSync).map(readFile);
  const config = new Kubeconfig();
  // With no file, the client looks for the service account of a pod that we run in.
  if (files.length === 0 && paths.length === 0) config.loadFromDefault();
  else merge(files, config);
  if (context) config.setCurrentContext(context);

  const cluster = config.getCurrentCluster();
  if (cluster) Object.assign(cluster, { server: addressOf(cluster.server) });
  if (!cluster || cluster.server === NO_CLUSTER || !URL.canParse(cluster.server)) throw noCluster(config, context);
  // kubectl does not read ALL_PROXY.
  const env = { ...process.env, ALL_PROXY: '', all_proxy: '' };
  const proxyUrl = cluster.proxyUrl ?? proxyFor(new URL(cluster.server), env, ['http', 'https', 'socks5'])?.href;
  Object.assign(cluster, { proxyUrl });
  if (cluster.server.startsWith('http:') && !cluster.skipTLSVerify) {
    // As for `kubectl proxy`. The client would refuse the address, where kubectl sends no login to it.
    Object.assign(cluster, { skipTLSVerify: true });
    config.users = [];
  }
  const source = files.flatMap(({ logins }) => logins).find(({ name }) => name === config.getCurrentUser()?.name);
  if (source?.exec || source?.tokenFile) config.login = new Login(source, cluster);
  return config;
}
