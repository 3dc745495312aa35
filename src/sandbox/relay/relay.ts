import { readFileSync } from 'node:fs';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { ignore, type Scope, withScope } from '../../core/async/scope.js';
import { packageFile } from '../../core/disk/files.js';
import { brokenError, errnoOf } from '../../core/errors.js';
import { printable } from '../../core/text/format.js';
import { MIB } from '../../core/text/units.js';
import type { Images } from '../../engine/images.js';
import { createSandbox } from '../create.js';
import { type Process, type Session, TUNNEL_ADDRESS, type TunnelOptions } from '../types.js';
import { type RelayImage, relayImages } from './image.js';
import { serveLink } from './link.js';
import { listenIn, SOCKET_NAME } from './socket.js';

const SCRIPT = '/relay/relay.mjs';
const SOCKET_FOLDER = '/gateway';
const START_MS = 60_000;
const HINT = 'Run again. If you set relay_image, check that it has node 18 or later on its PATH.';

/** Resolves with what is known of its end. */
async function describeExit(child: Process, closed: Promise<void>): Promise<string> {
  let said = '';
  child.stderr.on('data', (chunk) => {
    said = (said + chunk).slice(0, 500);
  });
  const moment = (): Promise<void> => sleep(1000, undefined, { ref: false });
  // Without its link, a relay is of no use even if it lives.
  void closed.then(moment).then(() => child.kill().catch(ignore));
  const how = await child.exited.then(
    ({ code }) => `exited with code ${code}`,
    () => 'was lost with the engine',
  );
  // The exit can be reported before the output has arrived.
  await Promise.race([finished(child.stderr, { writable: false }).catch(ignore), moment()]);
  return `the gateway's relay ${how}${said && `: ${printable(said.trim())}`}`;
}

/** Returns the container's id once the relay listens. */
async function startIn(scope: Scope, session: Session, image: RelayImage, options: TunnelOptions): Promise<string> {
  const host = session.scratch.newFolder();
  scope.defer(() => session.scratch.discard(host));
  const listens = await listenIn(scope, host, options.accept);
  const sandbox = await createSandbox(session, {
    role: 'relay',
    ...image,
    argv: ['node', SCRIPT, new URL(TUNNEL_ADDRESS).port, `${SOCKET_FOLDER}/${SOCKET_NAME}`],
    sharedFolders: listens ? [{ host, target: SOCKET_FOLDER, writable: false }] : [],
    files: { [SCRIPT]: readFileSync(packageFile('docker/container/relay.mjs')) },
    stdin: 'open',
    limits: { pids: 64, memory: 512 * MIB },
  });
  let needed = true;
  scope.defer(() => {
    needed = false;
    void sandbox.discard();
  });
  await sandbox.send();
  const child = await sandbox.start();
  const { ready, closed } = serveLink(child, options.accept);
  const death = describeExit(child, closed).then((message) => brokenError('relay_lost', message, HINT));
  const failure = await withScope((waiting) => {
    const over = new AbortController();
    waiting.defer(() => over.abort());
    const signal = AbortSignal.any([over.signal, ...(options.signal ? [options.signal] : [])]);
    const silence = brokenError('relay_lost', "the gateway's relay did not start listening", HINT);
    return Promise.race([ready, death, sleep(START_MS, silence, { signal }).catch(() => signal.reason)]);
  });
  if (failure) throw failure;
  void death.then((error) => needed && options.fail(error));
  return sandbox.id;
}

/** Starts the relay in the first of the images that can run it, and returns its container's id. */
export async function startRelay(
  scope: Scope,
  session: Session,
  images: Images,
  options: TunnelOptions,
): Promise<string> {
  let failure: unknown;
  for await (const image of relayImages(images, options)) {
    try {
      return await startIn(scope, session, image, options);
    } catch (error) {
      if (errnoOf(error) !== 'relay_lost') throw error;
      failure = error;
    }
  }
  throw failure;
}
