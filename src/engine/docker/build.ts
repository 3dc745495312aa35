import { brokenError } from '../../core/errors.js';
import type { BuildFile, BuildSpec } from '../images.js';
import type { EngineInfo } from '../types.js';
import { archiveOf } from './build-archive.js';
import { BuildLog } from './build-log.js';
import type { Call, Client } from './client.js';
import { failureIn, messagesOf } from './messages.js';

const LOOSE_DOCKERFILE = '.dogfood.Dockerfile';

type Delivery = Pick<Call, 'query' | 'upload'>;

function textFile(path: string, text: Buffer): BuildFile {
  return { type: 'file', path, mode: 0o644, mtime: 0, size: text.length, read: () => [text] };
}

function asArchive({ files, dockerfile }: BuildSpec): Delivery {
  if ('path' in dockerfile) return { query: { dockerfile: dockerfile.path }, upload: archiveOf(files) };
  const upload = archiveOf([...files, textFile(LOOSE_DOCKERFILE, dockerfile.text)]);
  return { query: { dockerfile: LOOSE_DOCKERFILE }, upload };
}

function buildFailure(said: string, step: string[]): Error {
  const why = said.replace(/^rpc error: code = \w+ desc = /, '').trim();
  const hint = 'Mend the step that failed; `docker build` on the same folder shows its whole output.';
  return brokenError('build_failed', [`the image did not build: ${why}`, ...step].join('\n'), hint);
}

/** Builds with BuildKit, or with the classic builder on Podman, which has no other. */
export async function build(client: Client, engine: EngineInfo, spec: BuildSpec): Promise<void> {
  const { tag, target, args = {}, labels = {} } = spec;
  const { query, upload } = asArchive(spec);
  const settings = {
    t: tag,
    buildargs: JSON.stringify(args),
    labels: JSON.stringify(labels),
    ...(target && { target }),
    ...(engine.name === 'podman' ? { forcerm: true, layers: true } : { version: '2' }),
  };
  // A file that cannot be sent must be reported as that, not as the broken connection that follows.
  const unsent = new AbortController();
  upload?.once('error', (error) => unsent.abort(error));
  const signal = AbortSignal.any([unsent.signal, ...(spec.signal ? [spec.signal] : [])]);
  const log = new BuildLog(spec.onProgress);
  let failure: string | undefined;
  try {
    const call = { path: '/build', query: { ...settings, ...query }, ...(upload && { upload }) };
    for await (const message of messagesOf(client, call, signal)) {
      log.add(message);
      failure ??= failureIn(message);
    }
  } finally {
    upload?.destroy();
  }
  signal.throwIfAborted();
  const step = log.end();
  if (failure !== undefined) throw buildFailure(failure, step);
}
