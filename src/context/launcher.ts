import { DEFAULT_LIMITS } from '../config/project.js';
import { inBackground, type Scope } from '../core/async/scope.js';
import { stopwatch, unlessAborted } from '../core/async/timing.js';
import { brokenError, usageError } from '../core/errors.js';
import type { ImageInfo } from '../engine/images.js';
import type { SigningKey } from '../evidence/signing/key.js';
import { loadSigningKey } from '../evidence/signing/key.js';
import { prepareStore } from '../evidence/store/paths.js';
import type { ResolvedImage } from '../image/resolve.js';
import type { Note } from '../record/common.js';
import { probeNesting } from '../sandbox/nesting.js';
import type { Backend, BackendInfo, Session } from '../sandbox/types.js';
import { type Connection, connectBackend } from './connect.js';
import { type ImageSource, workingTreeImage } from './images.js';
import type { Settings } from './settings.js';

/** What the runs of one command share. It holds no image: each run is given its own. */
export interface Launcher extends Connection {
  settings: Settings;
  session: Session;
  backendInfo: BackendInfo;
  signingKey: SigningKey | undefined;
}

export interface SubjectImage extends ResolvedImage {
  /** How long it took to build or find. */
  durationMs: number;
}

export function openSession(scope: Scope, backend: Backend, settings: Settings): Promise<Session> {
  const { store, onProgress, signal } = settings;
  prepareStore(store);
  return backend.openSession(scope, store.scratch, { onProgress, signal });
}

export async function checkNetwork(backend: Backend, network: string): Promise<void> {
  if (network === 'none' || (await backend.hasNetwork(network))) return;
  const message = `the engine has no network "${network}" that a container may use`;
  throw usageError('no_network', message, 'Use none or bridge or, on Docker, one that `docker network ls` shows.');
}

async function checkNesting(session: Session, image: ImageInfo, { nested, signal }: Settings): Promise<Note[]> {
  if (!nested) return [];
  const nesting = await probeNesting(session, image, DEFAULT_LIMITS, signal);
  if (nesting.works === false) throw brokenError(nesting.note.code, nesting.note.message, nesting.note.hint);
  return nesting.works ? [] : [nesting.note];
}

async function open<T>(
  scope: Scope,
  settings: Settings,
  meanwhile: (images: Connection['images']) => Promise<T>,
): Promise<[Launcher, T]> {
  const { signingKeyFile, signal } = settings;
  const signingKey = signingKeyFile === undefined ? undefined : loadSigningKey(signingKeyFile);
  const { images, backend } = await connectBackend(scope, settings);
  const described = inBackground(backend.describe());
  for (const name of [settings.network, settings.verifyNetwork])
    await unlessAborted(checkNetwork(backend, name), signal);
  const result = await unlessAborted(meanwhile(images), signal);
  const backendInfo = await unlessAborted(described, signal);
  const session = await openSession(scope, backend, settings);
  return [{ settings, images, backend, session, backendInfo, signingKey }, result];
}

/** For a command that may never need the subject's image. */
export async function openLauncherAlone(scope: Scope, settings: Settings): Promise<Launcher> {
  const [launcher] = await open(scope, settings, async () => undefined);
  return launcher;
}

/** Gets the back end ready and, meanwhile, the subject's image. */
export async function openLauncher(
  scope: Scope,
  settings: Settings,
  imageSource: ImageSource = workingTreeImage(settings),
): Promise<{ launcher: Launcher; subject: SubjectImage }> {
  const [launcher, found] = await open(scope, settings, async (images) => {
    const elapsed = stopwatch();
    return { ...(await imageSource(images)), durationMs: elapsed() };
  });
  const warnings = [...found.warnings, ...(await checkNesting(launcher.session, found.image, settings))];
  return { launcher, subject: { ...found, warnings } };
}
