import { readFileSync } from 'node:fs';
import type { Duplex } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { brokenError, errnoOf } from '../../core/errors.js';
import { packageFile } from '../../core/files.js';
import { ignore, type Scope, withScope } from '../../core/scope.js';
import { printable } from '../../core/text.js';
import { MIB } from '../../core/units.js';
import type { Process } from '../../engine/types.js';
import type { Session } from '../docker/session.js';
import type { RelayImage } from './image.js';
import { serveLink } from './link.js';

/** The namespace is new, so the port is free. It is fixed, so that a URL that the subject saved outlasts a resume. */
const PORT = 28_417;
export const RELAY_ADDRESS: string = `http://127.0.0.1:${PORT}`;
const SCRIPT = '/relay/relay.mjs';
const START_MS = 60_000;
const HINT = 'Run again. If you set relay_image, check that it has node 18 or later on its PATH.';

export interface RelayHooks {
  accept(connection: Duplex): void;
  /** Called if the relay dies while it is needed. */
  fail(error: unknown): void;
  signal: AbortSignal | undefined;
}

/** Resolves with what is known of its end. */
async function lastWords(child: Process, closed: Promise<void>): Promise<string> {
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
async function startIn(scope: Scope, session: Session, image: RelayImage, hooks: RelayHooks): Promise<string> {
  const box = await session.create({
    role: 'relay',
    ...image,
    argv: ['node', SCRIPT, `${PORT}`],
    files: { [SCRIPT]: readFileSync(packageFile('docker/relay/relay.mjs')) },
    stdin: 'open',
    limits: { pids: 64, memory: 512 * MIB },
  });
  let needed = true;
  scope.defer(() => {
    needed = false;
    void box.discard();
  });
  await box.send();
  const child = await box.start();
  const { ready, closed } = serveLink(child, hooks.accept);
  const death = lastWords(child, closed).then((message) => brokenError('relay_lost', message, HINT));
  const failure = await withScope((waiting) => {
    const over = new AbortController();
    waiting.defer(() => over.abort());
    const signal = AbortSignal.any([over.signal, ...(hooks.signal ? [hooks.signal] : [])]);
    const silence = brokenError('relay_lost', "the gateway's relay did not start listening", HINT);
    return Promise.race([ready, death, sleep(START_MS, silence, { signal }).catch(() => signal.reason)]);
  });
  if (failure) throw failure;
  void death.then((error) => needed && hooks.fail(error));
  return box.id;
}

/** Starts the relay in the first of the images that can run it, and returns its container's id. */
export async function startRelay(
  scope: Scope,
  session: Session,
  images: AsyncIterable<RelayImage>,
  hooks: RelayHooks,
): Promise<string> {
  let failure: unknown;
  for await (const image of images) {
    try {
      return await startIn(scope, session, image, hooks);
    } catch (error) {
      if (errnoOf(error) !== 'relay_lost') throw error;
      failure = error;
    }
  }
  throw failure;
}
