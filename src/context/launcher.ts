import { imageName } from '../config/image.js';
import { DEFAULT_LIMITS } from '../config/project.js';
import { check } from '../config/toml.js';
import { brokenError, usageError } from '../core/errors.js';
import { stopwatch, unlessAborted } from '../core/pace.js';
import { inBackground, type Scope } from '../core/scope.js';
import { connectEngine } from '../engine/connect.js';
import type { ImageInfo } from '../engine/images.js';
import type { Engine, EngineInfo } from '../engine/types.js';
import type { SigningKey } from '../evidence/signing/attestation.js';
import { prepareStore } from '../evidence/store/paths.js';
import { type ImageRequest, resolveImage } from '../image/resolve.js';
import type { Note } from '../record/common.js';
import type { Provenance } from '../record/provenance.js';
import { Session } from '../sandbox/docker/session.js';
import { probeNesting } from '../sandbox/nesting.js';
import type { Settings } from './settings.js';

export interface Subject {
  image: ImageInfo;
  provenance: Provenance;
  warnings: Note[];
}

/** What the runs of one command share: the engine, one session on it, and the image under test. */
export interface Launcher extends Subject {
  setup: Settings;
  session: Session;
  engineInfo: EngineInfo;
  signingKey: SigningKey | undefined;
  imageMs: number;
}

export function imageRequest({ project, home, options, masker }: Settings): ImageRequest {
  // The image's cache lies in there, and must be hidden from git from the start.
  prepareStore(home);
  return {
    root: project.root,
    config: project.image,
    name: options.image,
    build: options.build === undefined ? 'auto' : options.build ? 'always' : 'never',
    allowStale: options.allowStale ?? false,
    exclude: [home.runs, home.state],
    cacheFolder: home.cache,
    masker,
    onProgress: options.onProgress,
    signal: options.signal,
  };
}

/** Finds an image that a fixture or a run folder names. A stranger may have named it, so it is never pulled. */
export async function localImage(engine: Engine, reference: string, hint: string): Promise<ImageInfo> {
  const image = await engine.images.inspect(check(imageName, reference, 'the image', hint));
  if (image) return image;
  throw usageError('no_image', `the image ${reference} is not on this engine`, hint);
}

export function openSession(scope: Scope, engine: Engine, { home, project }: Settings): Promise<Session> {
  prepareStore(home);
  return Session.open(scope, engine, { scratchRoot: home.scratch, transport: project.sandbox.transport });
}

async function checkNetwork(engine: Engine, { network }: Settings): Promise<void> {
  if (network === 'none' || network === 'bridge' || (await engine.hasNetwork(network))) return;
  const message = `the engine has no network "${network}" that a subject may use`;
  throw usageError('no_network', message, 'Use none or bridge, or see `docker network ls`.');
}

async function checkNesting(session: Session, image: ImageInfo, signal?: AbortSignal): Promise<Note[]> {
  const nesting = await probeNesting(session, image, DEFAULT_LIMITS, signal);
  if (nesting.works === false) throw brokenError(nesting.note.code, nesting.note.message, nesting.note.hint);
  return nesting.works ? [] : [nesting.note];
}

/** Gets the engine and the image ready. `findSubject` is for a caller that wants another image than this source's. */
export async function openLauncher(
  scope: Scope,
  setup: Settings,
  findSubject: (engine: Engine) => Promise<Subject> = (engine) => resolveImage(engine.images, imageRequest(setup)),
): Promise<Launcher> {
  const { sign, signal } = setup.options;
  const signingKey =
    sign === undefined ? undefined : (await import('../evidence/signing/attestation.js')).loadSigningKey(sign);
  const engine = connectEngine(scope);
  const info = inBackground(engine.info());
  await unlessAborted(checkNetwork(engine, setup), signal);
  const elapsed = stopwatch();
  const subject = await unlessAborted(findSubject(engine), signal);
  const imageMs = elapsed();
  const session = await openSession(scope, engine, setup);
  const warnings = [...subject.warnings, ...(setup.nested ? await checkNesting(session, subject.image, signal) : [])];
  return { ...subject, warnings, setup, session, engineInfo: await unlessAborted(info, signal), signingKey, imageMs };
}
