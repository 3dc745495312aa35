import { posix } from 'node:path';
import { ignore, onAbort, type Scope, withScope } from '../../core/async/scope.js';
import { brokenError } from '../../core/errors.js';
import { printable } from '../../core/text/format.js';
import { formatDuration, formatSize, MIB } from '../../core/text/units.js';
import type { Artifact } from '../../record/run/handover.js';
import type { Sandbox } from '../../sandbox/types.js';
import { extractMembers } from '../../tree/tar/extract.js';
import { readTar, type TarMember } from '../../tree/tar/read.js';
import type { SkipReason } from '../../tree/tree.js';

const TIMEOUT_MS = 600_000;
const LONGEST_COMPLAINT = 300;
const LONGEST_REST = MIB;

/** The name that an artifact has in the folder that it is downloaded to. */
export const ITEM = 'item';

const ABSENT = 44;
/** The container's own tar sees what is mounted in there, and `exclude` is in its language. */
const PACK = `path=$1 name=$2; shift 2
if [ -d "$path" ]; then cd "$path" && exec tar -cf - "$@" .
elif [ -e "$path" ] || [ -L "$path" ]; then cd "\${path%/*}/" && exec tar -cf - -- "$name"
else exit ${ABSENT}; fi`;

/** A container from which artifacts are taken. Nothing that it says can be trusted. */
export type ArtifactSource = Pick<Sandbox, 'exec'>;

/** What the artifacts of one round may still take. */
export class Room {
  readonly #limits: { bytes: number; entries: number };
  #bytes = 0;
  #entries = 0;

  constructor(limits: { bytes: number; entries: number }) {
    this.#limits = limits;
  }

  take({ size }: TarMember): void {
    this.#bytes += size;
    this.#entries++;
    this.check();
  }

  check(): void {
    const { bytes, entries } = this.#limits;
    if (this.#bytes > bytes) throw notCollected(`the artifacts take more than ${formatSize(bytes)}`);
    if (this.#entries > entries) throw notCollected(`the artifacts hold more than ${entries} files`);
  }
}

export interface DownloadOptions {
  /** An empty folder of the host. */
  to: string;
  room: Room;
  signal: AbortSignal | undefined;
}

function notCollected(why: string): Error {
  return brokenError('not_collected', why, 'Name less under artifacts, or leave parts out with exclude.');
}

/** Gives the top entry, whatever its name and kind, a place in a folder. */
async function* asItem(archive: AsyncIterable<Buffer>, room: Room): AsyncGenerator<TarMember> {
  const renamed = (name: string): string => name.replace(/^[^/]*/, `./${ITEM}`);
  for await (const member of readTar(archive)) {
    room.take(member);
    const { type, name, link } = member;
    yield { ...member, name: renamed(name), link: type === 'hardlink' ? renamed(link) : link };
  }
}

type Skipped = Map<string, SkipReason>;
type Unpack = (archive: AsyncIterable<Buffer>) => Promise<Skipped>;

async function byTar(
  scope: Scope,
  container: ArtifactSource,
  { source, exclude = [] }: Artifact,
  unpack: Unpack,
  signal: AbortSignal,
): Promise<Skipped | undefined> {
  const args = [source, posix.basename(source), ...exclude.map((pattern) => `--exclude=${pattern}`)];
  const child = await container.exec({ argv: ['sh', '-c', PACK, 'sh', ...args] });
  const kill = (): void => void child.kill().catch(ignore);
  onAbort(scope, signal, kill);
  let complaint = '';
  child.stderr.on('data', (chunk) => {
    complaint = (complaint + chunk).slice(-LONGEST_COMPLAINT);
  });
  const output = child.stdout.iterator();
  const [unpacked] = await Promise.allSettled([unpack(output)]);
  // A kill ends every process of the container, so it is only for an archive that goes on and on.
  let unread = 0;
  for await (const chunk of output) {
    unread += chunk.length;
    if (unread > LONGEST_REST) kill();
  }
  const { code } = await child.exited;
  if (code === ABSENT) return undefined;
  if (unpacked.status === 'fulfilled') return unpacked.value;
  if (!complaint || unread > 0) throw unpacked.reason;
  throw brokenError('bad_archive', printable(complaint.trim()), 'Check that the container has a working tar.');
}

/** Copies one artifact out of a container, as `ITEM`. Returns what was left out, or undefined if it is not there. */
export async function download(
  container: ArtifactSource,
  artifact: Artifact,
  { to, room, signal }: DownloadOptions,
): Promise<Skipped | undefined> {
  room.check();
  const late = AbortSignal.timeout(TIMEOUT_MS);
  const stop = AbortSignal.any(signal ? [signal, late] : [late]);
  const unpack: Unpack = (archive) => extractMembers(asItem(archive, room), to);
  try {
    return await withScope((scope) => byTar(scope, container, artifact, unpack, stop));
  } catch (error) {
    signal?.throwIfAborted();
    throw late.aborted ? notCollected(`it was not read within ${formatDuration(TIMEOUT_MS)}`) : error;
  }
}
