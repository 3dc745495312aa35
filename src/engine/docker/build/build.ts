import { brokenError } from '../../../core/errors.js';
import { type Scope, withScope } from '../../../core/scope.js';
import type { BuildFile, BuildSpec } from '../../images.js';
import type { EngineInfo } from '../../types.js';
import type { Call, Client } from '../api/client.js';
import { failureIn, messagesOf } from '../api/messages.js';
import { archiveOf } from './archive.js';
import { BuildLog } from './log.js';
import { proxyArgs } from './proxies.js';

const LOOSE_DOCKERFILE = '.dogfood.Dockerfile';
/** `excludes` takes the place of the context's ignore file, which Podman would otherwise apply again. */
const CLASSIC = { forcerm: true, layers: true, excludes: JSON.stringify([`${LOOSE_DOCKERFILE}*`]) };

/** Podman has only the classic builder. On the containerd store, BuildKit cannot read an uploaded archive. */
export type Builder = 'classic' | 'buildkit' | 'buildkit-on-containerd';

/** How the files reach the builder. */
type Delivery = Pick<Call, 'query' | 'upload'>;
type Fail = (error: unknown) => void;

export async function findBuilder(client: Client, engine: EngineInfo): Promise<Builder> {
  if (engine.name === 'podman') return 'classic';
  const { DriverStatus } = await client.call<{ DriverStatus?: string[][] | null }>({ method: 'GET', path: '/info' });
  return DriverStatus?.flat().some((word) => word.startsWith('io.containerd.')) ? 'buildkit-on-containerd' : 'buildkit';
}

function textFile(path: string, text: Buffer | string): BuildFile {
  const bytes = Buffer.from(text);
  return { type: 'file', path, mode: 0o644, mtime: 0, size: bytes.length, read: () => [bytes] };
}

/** A Dockerfile that is no part of the context, with an ignore file that hides both and overrules the context's. */
function looseFiles(text: Buffer): BuildFile[] {
  return [textFile(LOOSE_DOCKERFILE, text), textFile(`${LOOSE_DOCKERFILE}.dockerignore`, `${LOOSE_DOCKERFILE}*\n`)];
}

function byArchive(files: BuildFile[], dockerfile: string, scope: Scope, fail: Fail): Delivery {
  const upload = archiveOf(files).once('error', fail);
  scope.defer(() => upload.destroy());
  return { query: { dockerfile }, upload };
}

/** An archive, wherever one can do the job. */
async function deliver(client: Client, builder: Builder, spec: BuildSpec, scope: Scope, fail: Fail): Promise<Delivery> {
  const { files, dockerfile, wouldCopy = () => true } = spec;
  const loose = looseFiles(dockerfile.text);
  if (builder === 'buildkit' && dockerfile.path) return byArchive(files, dockerfile.path, scope, fail);
  // BuildKit applies no ignore file to an archive, so `COPY .` would take a Dockerfile that we added to it.
  if (builder === 'classic' || (builder === 'buildkit' && !loose.some(({ path }) => wouldCopy(path)))) {
    return byArchive([...files, ...loose], LOOSE_DOCKERFILE, scope, fail);
  }
  const { openSession } = await import('./session.js');
  const session = await openSession(client, { context: files, dockerfile: loose }, scope, fail);
  return { query: { dockerfile: LOOSE_DOCKERFILE, remote: 'client-session', session } };
}

function buildFailure(said: string, step: string[]): Error {
  const why = said.replace(/^rpc error: code = \w+ desc = /, '').trim();
  const hint = 'Mend what failed; `docker build` on the same folder shows the whole output.';
  return brokenError('build_failed', [`the image did not build: ${why}`, ...step].join('\n'), hint);
}

async function follow(client: Client, call: Delivery, { onProgress }: BuildSpec, signal: AbortSignal): Promise<void> {
  const log = new BuildLog(onProgress);
  let failure: string | undefined;
  for await (const message of messagesOf(client, { ...call, path: '/build' }, signal)) {
    log.add(message);
    failure ??= failureIn(message);
  }
  signal.throwIfAborted();
  const step = log.end();
  if (failure !== undefined) throw buildFailure(failure, step);
}

export function build(client: Client, builder: Builder, spec: BuildSpec): Promise<void> {
  const { tag, target, args = {}, labels = {} } = spec;
  const settings = {
    t: tag,
    buildargs: JSON.stringify({ ...proxyArgs(client.endpoint), ...args }),
    labels: JSON.stringify(labels),
    ...(target && { target }),
    ...(builder === 'classic' ? CLASSIC : { version: '2' }),
  };
  // A file that cannot be sent must be reported as that, not as the broken connection that follows.
  const unsent = new AbortController();
  const fail: Fail = (error) => unsent.abort(error);
  const signal = AbortSignal.any([unsent.signal, ...(spec.signal ? [spec.signal] : [])]);
  return withScope(async (scope) => {
    const delivery = await deliver(client, builder, spec, scope, fail);
    await follow(client, { ...delivery, query: { ...settings, ...delivery.query } }, spec, signal);
  });
}
