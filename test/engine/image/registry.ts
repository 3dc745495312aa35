import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Debian's registry, on the loopback address of a private engine. It ends with that engine. */
export async function startRegistry(engineFolder: string, address: string, htpasswd?: string): Promise<void> {
  const unpack = '. docker/dev/lib/common.sh; cached registry unpack_packages docker-registry; printf %s "$CACHE_DIR"';
  const program = `${execFileSync('bash', ['-ec', unpack])}/registry/usr/bin/docker-registry`;
  const [logins, settings] = [join(engineFolder, 'htpasswd'), join(engineFolder, 'registry.yml')];
  const config = {
    version: '0.1',
    http: { addr: address.replace('localhost', '127.0.0.1') },
    storage: { inmemory: {} },
    ...(htpasswd && { auth: { htpasswd: { realm: 'test', path: logins } } }),
  };
  if (htpasswd) writeFileSync(logins, `${htpasswd}\n`);
  writeFileSync(settings, JSON.stringify(config));
  const command = ['exec', engineFolder, program, 'serve', settings];
  const registry = spawn('docker/engine.sh', command, { stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  const listening = new Promise((resolve) =>
    registry.stderr.on('data', (chunk) => {
      log += chunk;
      if (log.includes('listening on')) resolve(true);
    }),
  );
  await Promise.race([listening, once(registry, 'exit').then(() => Promise.reject(new Error(log)))]);
}
