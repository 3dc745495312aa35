import { randomUUID } from 'node:crypto';
import { DEFAULT_LIMITS, limitsIn } from '../../config/project.js';
import { openSession } from '../../context/launcher.js';
import type { LaunchOptions } from '../../context/options.js';
import { resolveSettings, type Settings } from '../../context/settings.js';
import { toDogfoodError, usageError } from '../../core/errors.js';
import { tryGit } from '../../core/git.js';
import { type Scope, withScope } from '../../core/scope.js';
import { connectEngine } from '../../engine/connect.js';
import { findEndpoint } from '../../engine/endpoint.js';
import type { ImageInfo } from '../../engine/images.js';
import type { Engine } from '../../engine/types.js';
import { defaultName } from '../../image/build/tags.js';
import type { Limits } from '../../record/plan.js';
import type { Session } from '../../sandbox/docker/session.js';
import { probeNesting } from '../../sandbox/nesting.js';
import { probe } from '../../sandbox/probe.js';
import { HOME, type SharedFolder, STATE, WORKSPACE } from '../../sandbox/types.js';
import { treeOfTexts } from '../../tree/tree.js';
import { writeTree } from '../../tree/write.js';
import { checked, type DoctorCheck, insideChecks, LOOK_AROUND } from './inside.js';

const COMMON_IMAGES = ['dogfood-base:local', 'debian', 'ubuntu', 'alpine', 'busybox'];

export type DoctorOptions = Pick<LaunchOptions, 'source' | 'runsDir' | 'image' | 'nested' | 'signal'>;

export interface DoctorResult {
  ok: boolean;
  checks: DoctorCheck[];
}

/** The project's image if it is built, or else any common one that is at hand. Nothing is built or pulled. */
async function findImage(engine: Engine, { options, project }: Settings): Promise<{ name: string; image: ImageInfo }> {
  const own = project.image.use ?? project.image.name ?? defaultName(project.root);
  for (const name of options.image ? [options.image] : [own, ...COMMON_IMAGES]) {
    const image = await engine.images.inspect(name);
    if (image) return { name, image };
  }
  const hint = 'Run `dogfood build`, or name any local image that has sh with --image.';
  throw usageError('no_image', `the engine has no image ${options.image ?? own} to try the sandbox with`, hint);
}

async function lookInside(
  session: Session,
  image: ImageInfo,
  limits: Limits,
  signal?: AbortSignal,
): Promise<DoctorCheck[]> {
  const witness = randomUUID();
  const sharedFolders = [WORKSPACE, STATE, HOME].map(
    (target): SharedFolder => ({ host: session.scratch(), target, writable: true }),
  );
  for (const { host } of sharedFolders)
    await writeTree(treeOfTexts({ witness: `${witness}\n` }), host, { owner: session.owner });
  const { exitCode, output, transport } = await probe(session, LOOK_AROUND, { image, limits, sharedFolders }, signal);
  const started = checked(
    'container',
    exitCode === 0,
    exitCode === 0 ? `starts; ${transport} transport` : output.trim(),
    'Name an image that has sh with --image.',
  );
  return exitCode === 0 ? [started, ...insideChecks(output, limits, witness)] : [started];
}

async function nestingCheck(session: Session, image: ImageInfo, limits: Limits, setup: Settings): Promise<DoctorCheck> {
  const nesting = await probeNesting(session, image, limits, setup.options.signal);
  if (nesting.works) return { name: 'nesting', status: 'ok', observed: 'works' };
  const status = setup.nested && nesting.works === false ? 'fault' : 'warning';
  return { name: 'nesting', status, observed: nesting.note.message, fix: nesting.note.hint };
}

/** Each step needs the one before it, so the first that throws ends the examination. */
async function examine(scope: Scope, setup: Settings, checks: DoctorCheck[], stage: { name: string }): Promise<void> {
  const step = async <T>(name: string, work: () => T | Promise<T>, describe?: (result: T) => string): Promise<T> => {
    stage.name = name;
    const result = await work();
    if (describe) checks.push({ name, status: 'ok', observed: describe(result) });
    return result;
  };
  const endpoint = await step(
    'endpoint',
    findEndpoint,
    ({ url, origin, tls }) => `${url}${tls ? ' with TLS' : ''}, from ${origin}`,
  );
  const engine = connectEngine(scope, endpoint);
  await step(
    'engine',
    () => engine.info(),
    ({ name, version, apiVersion, rootless, selinux }) =>
      `${name} ${version}, API ${apiVersion}${rootless ? ', rootless' : ''}${selinux ? ', SELinux' : ''}`,
  );
  const { image } = await step(
    'image',
    () => findImage(engine, setup),
    ({ name }) => name,
  );
  const session = await step('container', () => openSession(scope, engine, setup));
  const limits = { ...DEFAULT_LIMITS, ...limitsIn(setup.project.sandbox) };
  checks.push(...(await lookInside(session, image, limits, setup.options.signal)));
  checks.push(await step('nesting', () => nestingCheck(session, image, limits, setup)));
}

/** Tests the engine, and the sandbox as it is seen from inside. */
export async function doctor(options: DoctorOptions = {}): Promise<DoctorResult> {
  const setup = resolveSettings(options);
  const git = await tryGit(['--version'], { cwd: setup.project.root });
  const checks = [checked('git', git.ok, git.stdout.trim() || 'not found', 'Install git.')];
  const stage = { name: 'endpoint' };
  await withScope((scope) => examine(scope, setup, checks, stage)).catch((thrown) => {
    options.signal?.throwIfAborted();
    const { code, message, hint } = toDogfoodError(thrown);
    const fix =
      code === 'isolation_not_applied'
        ? 'See `docker info` for its warnings: the kernel or a cgroup controller lacks that. A rootless engine needs cgroup v2.'
        : hint;
    checks.push(checked(stage.name, false, message, fix));
  });
  return { ok: checks.every(({ status }) => status !== 'fault'), checks };
}
