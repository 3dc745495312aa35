import { randomUUID } from 'node:crypto';
import { connectBackend } from '../../context/connect.js';
import { openSession } from '../../context/launcher.js';
import type { Parsed } from '../../context/options.js';
import { resolveSettings, type Settings } from '../../context/settings.js';
import { type Scope, withScope } from '../../core/async/scope.js';
import { toDogfoodError, usageError } from '../../core/errors.js';
import { tryGit } from '../../core/host/git.js';
import type { ImageInfo, Images } from '../../engine/images.js';
import { defaultName } from '../../image/build/tags.js';
import type { DOCTOR } from '../../options/commands/project.js';
import type { Limits } from '../../record/run/plan.js';
import { checked, type DoctorCheck } from '../../sandbox/checks.js';
import { probeNesting } from '../../sandbox/nesting.js';
import { probe } from '../../sandbox/probe.js';
import { HOME, type Session, type SharedFolder, STATE, WORKSPACE } from '../../sandbox/types.js';
import { treeOfTexts } from '../../tree/tree.js';
import { writeTree } from '../../tree/write.js';
import { insideChecks, LOOK_AROUND } from './inside.js';

const COMMON_IMAGES = ['dogfood-base:local', 'debian', 'ubuntu', 'alpine', 'busybox'];
/** A pod has routes whatever its network policy, and cannot read its pids limit. Its back end tests both. */
const UNSEEN_IN_A_POD = ['routes', 'pids limit'];

export interface DoctorResult {
  ok: boolean;
  checks: DoctorCheck[];
}

/** The project's image if it is built, or else any common one that is at hand. Nothing is built or pulled. */
async function findImage(
  images: Images,
  { image: asked, project }: Settings,
): Promise<{ name: string; image: ImageInfo }> {
  const own = project.image.use ?? project.image.name ?? defaultName(project.root);
  for (const name of asked.name ? [asked.name] : [own, ...COMMON_IMAGES]) {
    const image = await images.inspect(name);
    if (image) return { name, image };
  }
  const hint = 'Run `dogfood build`, or name any local image that has sh with --image.';
  throw usageError('no_image', `the engine has no image ${asked.name ?? own} to try the sandbox with`, hint);
}

async function lookInside(
  session: Session,
  image: ImageInfo,
  limits: Limits,
  signal?: AbortSignal,
): Promise<DoctorCheck[]> {
  const marker = randomUUID();
  const sharedFolders = [WORKSPACE, STATE, HOME].map(
    (target): SharedFolder => ({ host: session.scratch.newFolder(), target, writable: true }),
  );
  for (const { host } of sharedFolders)
    await writeTree(treeOfTexts({ marker: `${marker}\n` }), host, { owner: session.owner });
  const { exitCode, output, transport, isolation } = await probe(
    session,
    LOOK_AROUND,
    { image, limits, sharedFolders },
    signal,
  );
  const started = checked(
    'container',
    exitCode === 0,
    exitCode === 0 ? `starts; ${transport} transport` : output.trim(),
    'Name an image that has sh with --image.',
  );
  if (exitCode !== 0) return [started];
  const unseen = isolation.backend === 'kubernetes' ? UNSEEN_IN_A_POD : [];
  return [started, ...insideChecks(output, limits, marker).filter(({ name }) => !unseen.includes(name))];
}

async function nestingCheck(
  session: Session,
  image: ImageInfo,
  limits: Limits,
  settings: Settings,
): Promise<DoctorCheck> {
  const nesting = await probeNesting(session, image, limits, settings.signal);
  if (nesting.works) return { name: 'nesting', status: 'ok', observed: 'works' };
  const status = settings.nested && nesting.works === false ? 'fault' : 'warning';
  return { name: 'nesting', status, observed: nesting.note.message, fix: nesting.note.hint };
}

/** Each step needs the one before it, so the first that throws ends the checks. */
async function runChecks(
  scope: Scope,
  settings: Settings,
  checks: DoctorCheck[],
  current: { name: string },
): Promise<void> {
  const step = async <T>(name: string, work: () => T | Promise<T>, describe?: (result: T) => string): Promise<T> => {
    current.name = name;
    const result = await work();
    if (describe) checks.push({ name, status: 'ok', observed: describe(result) });
    return result;
  };
  const { backend, images } = await step(
    'endpoint',
    () => connectBackend(scope, settings),
    (connection) => connection.backend.location,
  );
  await step(
    'engine',
    () => backend.describe(),
    ({ name, version, apiVersion, features }) => [`${name} ${version}`, `API ${apiVersion}`, ...features].join(', '),
  );
  const { image } = await step(
    'image',
    () => findImage(images, settings),
    ({ name }) => name,
  );
  const session = await step('container', () => openSession(scope, backend, settings));
  const { limits, store, signal, onProgress } = settings;
  const diagnosis = { scratchRoot: store.scratch, image, limits, signal, onProgress };
  const setUp = (await backend.diagnose?.(scope, diagnosis)) ?? [];
  checks.push(...setUp);
  if (setUp.some(({ status }) => status === 'fault')) return;
  checks.push(...(await lookInside(session, image, limits, signal)));
  // A pod cannot nest, which is worth saying only to a project that asks for it.
  if (settings.backend === 'kubernetes' && !settings.nested) return;
  checks.push(await step('nesting', () => nestingCheck(session, image, limits, settings)));
}

/** Tests the engine, and the sandbox as it is seen from inside. */
export async function doctor(options: Parsed<typeof DOCTOR>): Promise<DoctorResult> {
  const settings = resolveSettings(options);
  const git = await tryGit(['--version'], { cwd: settings.project.root });
  const checks = [checked('git', git.ok, git.stdout.trim() || 'not found', 'Install git.')];
  const current = { name: 'endpoint' };
  await withScope((scope) => runChecks(scope, settings, checks, current)).catch((thrown) => {
    options.signal?.throwIfAborted();
    const { code, message, hint } = toDogfoodError(thrown);
    const fix =
      code === 'isolation_not_applied' && settings.backend === 'docker'
        ? 'See `docker info` for its warnings: the kernel or a cgroup controller lacks that. A rootless engine needs cgroup v2.'
        : hint;
    checks.push(checked(current.name, false, message, fix));
  });
  return { ok: checks.every(({ status }) => status !== 'fault'), checks };
}
