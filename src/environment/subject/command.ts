import { usageError } from '../../core/errors.js';
import type { ImageInfo } from '../../engine/images.js';
import type { Invocation } from '../../record/run/plan.js';
import { BUILD_ON_IT } from '../notes.js';
import { type Listed, SubjectPaths } from './paths.js';
import { moveExecLines } from './scripts.js';

/** These would steer the environment's own tools to ours, since all that the subject starts inherits them. */
const NOT_CARRIED =
  /^(PATH|HOME|USER|HOSTNAME|(BASH_)?ENV|LD_\w+|PYTHON(PATH|HOME)|VIRTUAL_ENV|CONDA_\w+|NODE_(PATH|OPTIONS)|GO(ROOT|PATH)|GEM_\w+|(JAVA|CARGO|RUSTUP)_HOME)$/;
export const CERTIFICATES = '/etc/ssl/certs/ca-certificates.crt';

export type Start = Pick<Invocation, 'command' | 'continue_command' | 'env'>;

/** How a subject is started from the mount. The placeholders are still in, so no prompt is ever rewritten. */
export interface MovedStart {
  start: Start;
  /** What is carried of its image's ENV. */
  imageEnv: Record<string, string>;
  /** For an environment that lacks them. */
  spare: { bash?: string | undefined; certificates?: string | undefined };
}

/** A command that was written for /workspace means the workdir. */
function toWorkdir(text: string): string {
  return text.replace(/^(-[\w-]+=)?\/workspace(?=\/|$)/, '$1{workspace}');
}

function moveCommand([name = '', ...rest]: string[], paths: SubjectPaths<Listed>): string[] {
  // A program that a run names or brings is none of the image's.
  const program = /^\.|^\/workspace\/|\{/.test(name) ? toWorkdir(name) : paths.program(name);
  if (program) return [program, ...rest.map((text) => moveExecLines(paths.moveValue(toWorkdir(text)), paths))];
  const message = `the subject cannot be moved into the environment: its image has no program "${name}"`;
  throw usageError('subject_not_movable', message, `Correct command under [subject]. ${BUILD_ON_IT}`);
}

export function moveStart(
  start: Start,
  image: Pick<ImageInfo, 'env' | 'entrypoint' | 'cmd'>,
  listing: ReadonlyMap<string, Listed>,
): MovedStart {
  const { PATH = image.env.PATH, ...env } = start.env;
  const paths = new SubjectPaths(listing, PATH);
  const moveAll = (entries: [string, string][]): Record<string, string> =>
    Object.fromEntries(entries.map(([name, value]) => [name, paths.moveValue(toWorkdir(value))]));
  const command = start.command ?? [...(image.entrypoint.length > 0 ? image.entrypoint : image.cmd), '{prompt}'];
  return {
    start: {
      command: moveCommand(command, paths),
      continue_command: start.continue_command && moveCommand(start.continue_command, paths),
      env: moveAll(Object.entries(env)),
    },
    imageEnv: moveAll(Object.entries(image.env).filter(([name]) => !NOT_CARRIED.test(name))),
    spare: { bash: paths.program('bash'), certificates: paths.resolve(CERTIFICATES) && paths.move(CERTIFICATES) },
  };
}
