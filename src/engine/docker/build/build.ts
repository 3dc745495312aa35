import { Readable } from 'node:stream';
import { brokenError } from '../../../core/errors.js';
import { type Scope, withScope } from '../../../core/scope.js';
import type { BuildFile, BuildSpec } from '../../images.js';
import type { EngineInfo } from '../../types.js';
import type { Client } from '../api/client.js';
import { failureIn, messagesOf } from '../api/messages.js';
import { packContext } from './archive.js';
import { BuildLog } from './log.js';
import { proxyArgs } from './proxies.js';
import { openSession } from './session.js';

const LOOSE_DOCKERFILE = '.dogfood.Dockerfile';
/** `excludes` takes the place of the context's ignore file, which Podman would otherwise apply again. */
const CLASSIC = { forcerm: true, layers: true, excludes: JSON.stringify([`${LOOSE_DOCKERFILE}*`]) };

/** Podman has only the classic builder. On the containerd store, BuildKit cannot read an uploaded archive. */
export type Builder = 'classic' | 'buildkit' | 'buildkit-on-containerd';

/** How the files reach the builder. */
interface Delivery {
  query: object;
  upload?: Readable;
}

type Fail = (error: unknown) => void;

export async function findBuilder(client: Client, engine: EngineInfo): Promise<Builder> {
  if (engine.name === 'podman') return 'classic';
  const { DriverStatus }: { DriverStatus?: string[][] | null } = await client.docker.info();
  return DriverStatus?.flat().some((word) => word.startsWith('io.containerd.')) ? 'buildkit-on-containerd' : 'buildkit';
}

/** A Dockerfile that is no part of the context, with an ignore file that hides both and overrules the context's. */
function looseFiles(text: Buffer): [string, Buffer][] {
  return [
    [LOOSE_DOCKERFILE, text],
    [`${LOOSE_DOCKERFILE}.dockerignore`, Buffer.from(`${LOOSE_DOCKERFILE}*\n`)],
  ];
}

function asBuildFile([path, bytes]: [string, Buffer]): BuildFile {
  return { type: 'file', path, mode: 0o644, mtime: 0, size: bytes.length, read: () => [bytes] };
}

/** An archive, wherever one can do the job. */
async function deliver(client: Client, builder: Builder, spec: BuildSpec, scope: Scope, fail: Fail): Promise<Delivery> {
  const { files, dockerfile, wouldCopy = () => true } = spec;
  const loose = looseFiles(dockerfile.text);
  const byArchive = (path: string, added: [string, Buffer][]): Delivery => {
    const upload = Readable.from(packContext(spec, added)).once('error', fail);
    scope.defer(() => upload.destroy());
    return { query: { dockerfile: path }, upload };
  };
  if (builder === 'buildkit' && dockerfile.path) return byArchive(dockerfile.path, []);
  // BuildKit applies no ignore file to an archive, so `COPY .` would take a Dockerfile that we added to it.
  if (builder === 'classic' || (builder === 'buildkit' && !loose.some(([path]) => wouldCopy(path)))) {
    return byArchive(LOOSE_DOCKERFILE, loose);
  }
  const session = await openSession(client, { context: files, dockerfile: loose.map(asBuildFile) }, scope, fail);
  return { query: { dockerfile: LOOSE_DOCKERFILE, remote: 'client-session', session } };
}

function buildFailure(said: string, step: string[]): Error {
  const why = said.replace(/^rpc error: code = \w+ desc = /, '').trim();
  const hint = 'Mend what failed; `docker build` on the same folder shows the whole output.';
  return brokenError('build_failed', [`the image did not build: ${why}`, ...step].join('\n'), hint);
}

async function follow(
  client: Client,
  { query, upload }: Delivery,
  { onProgress }: BuildSpec,
  signal: AbortSignal,
): Promise<void> {
  const log = new BuildLog(onProgress);
  let failure: string | undefined;
  // If dockerode saw `version` among its options, it would open a session of its own, which serves no files.
  const options = { _query: query, _body: {}, abortSignal: signal };
  const reply = await client.docker.buildImage(upload as Readable, options);
  for await (const message of messagesOf(client, reply, signal)) {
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
