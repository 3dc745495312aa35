import type { Environment } from '../config/environment.js';
import type { Fixture } from '../config/fixture.js';
import { usageError } from '../core/errors.js';
import { listSome } from '../core/text.js';
import type { EnvironmentSettings } from '../record/environment.js';
import type { Settings } from './settings.js';

/** What a fixture or a stored run asks for. */
interface Needs {
  name: string;
  image?: boolean;
  root?: boolean;
}

const GRANTS = [
  { need: 'image', setting: 'allowEnvironments', key: 'allow_environments', what: 'to build or pull an image' },
  { need: 'root', setting: 'allowRoot', key: 'allow_root', what: 'to be root in a container' },
] as const;

function refuseUngranted(settings: Settings, all: Needs[]): void {
  const asking = (need: 'image' | 'root'): string => listSome(all.filter((one) => one[need]).map(({ name }) => name));
  const missing = GRANTS.filter(({ need, setting }) => !settings[setting] && asking(need)).map((grant) => ({
    ...grant,
    flag: `--${grant.key.replace('_', '-')}`,
  }));
  if (missing.length > 0) {
    const wants = missing.map(({ flag, what, need }) => `${flag}, ${what} (for ${asking(need)})`);
    const [flags, keys] = [missing.map(({ flag }) => flag), missing.map(({ key }) => `${key} = true`)];
    const hint = `If you trust it, add ${flags.join(' ')}, or set ${keys.join(' and ')} under [sandbox].`;
    throw usageError('missing_grant', `not granted: ${wants.join('; ')}`, hint);
  }
  if (settings.nested && asking('root')) {
    const message = `${asking('root')} would run as root, which never goes with --nested`;
    throw usageError('root_with_nested', message, "Drop --nested, and turn the subject's own sandbox off.");
  }
}

function takesRoot({ allowRoot }: Settings, environment: Environment | undefined): boolean {
  return environment?.root === 'required' || (environment?.root === 'preferred' && allowRoot);
}

/** Refuses fixtures that ask for more than the user has granted, and names all that is missing. */
export function requireGrants(settings: Settings, fixtures: Pick<Fixture, 'name' | 'environment'>[]): void {
  refuseUngranted(
    settings,
    fixtures.map(({ name, environment }) => ({ name, image: !!environment, root: takesRoot(settings, environment) })),
  );
}

/** A stored run's image is never built or pulled, so only root has to be granted again. */
export function requireGrantsAgain(settings: Settings, run: string, environment?: EnvironmentSettings): void {
  refuseUngranted(settings, [{ name: `the run ${run}`, root: environment?.root ?? false }]);
}

/** A fixture's environment under the current grants. */
export function grantedEnvironment(settings: Settings, environment: Environment): EnvironmentSettings {
  const { workdir, env, temporary } = environment;
  const root = takesRoot(settings, environment);
  return { workdir, root, root_withheld: environment.root && !root ? true : undefined, env, temporary };
}
