import { basename, join } from 'node:path';
import pLimit, { type LimitFunction } from 'p-limit';
import { loadFixture } from '../../../config/fixture.js';
import { requireGrants } from '../../../context/grants.js';
import { workingTreeImage } from '../../../context/images.js';
import { type Launcher, openLauncherAlone } from '../../../context/launcher.js';
import type { Settings } from '../../../context/settings.js';
import { fixtureRunner } from '../../../context/verifier.js';
import { once } from '../../../core/async/remembered.js';
import type { Scope } from '../../../core/async/scope.js';
import { DogfoodError } from '../../../core/errors.js';
import { newId } from '../../../evidence/store/runs.js';
import type { ResolvedImage } from '../../../image/resolve.js';
import type { Note } from '../../../record/common.js';
import type { TestSettings } from '../../../record/run/tests.js';
import { ANSWER_IN_REACH } from '../../../run/answers/allowed.js';
import { prepareFixture, readFixtureFiles } from '../../../run/plan/fixture-files.js';
import { subtree, type Tree, treeDigest } from '../../../tree/tree.js';
import { writeTree } from '../../../tree/write.js';
import type { TestRunner } from '../../../verify/runner/types.js';
import { Drop } from './drop.js';

/** A fixture as a run would get it. */
export interface Prepared {
  original: Tree;
  tests: TestSettings;
  runner: TestRunner;
  warnings: Note[];
}

/** What the commits with the same environment share. */
interface Build {
  context: Tree;
  /** The first builds the image, and the others then find it. */
  inTurn: LimitFunction;
  failure?: Drop;
}

const TO_MEND_A_BUILD =
  'Name a mirror under [mirror] in dogfood.toml, or an image with the tools with --base IMAGE. Or edit the Dockerfile in the folder of their logs, and give it with --dockerfile FILE.';

function dropFor({ code, message, hint }: DogfoodError): Drop {
  return new Drop({ code, message, hint });
}

/** Gets fixtures ready to be tested. The engine is asked for nothing until the first one comes. */
export class Preparer {
  readonly #settings: Settings;
  readonly #launcher: () => Promise<Launcher>;
  /** Only a fixture with no environment is tested in it. */
  readonly #subject: () => Promise<ResolvedImage>;
  readonly #builds = new Map<string, Build>();

  constructor(scope: Scope, settings: Settings) {
    this.#settings = settings;
    this.#launcher = once(() => openLauncherAlone(scope, settings));
    this.#subject = once(async () => workingTreeImage(settings)((await this.#launcher()).images));
  }

  /** Writes the fixture into the empty folder `scratch`, which must last as long as the result, as must the scope. */
  async prepare(scope: Scope, fixture: Tree, name: string, scratch: string, signal: AbortSignal): Promise<Prepared> {
    const folder = join(scratch, name);
    await writeTree(fixture, folder, { signal });
    const context = subtree(fixture, 'environment');
    const key = treeDigest(context);
    const build = this.#builds.get(key) ?? { context, inTurn: pLimit(1) };
    this.#builds.set(key, build);
    return build.inTurn(() => this.#prepare(scope, folder, build, signal));
  }

  /** No fixture is written, so the build's files are kept where a user can read and mend them. */
  async #failed({ context }: Build, name: string, { code, message, hint }: DogfoodError): Promise<Drop> {
    const folder = join(this.#settings.store.state, 'checks', `${newId()}-${name}`);
    await writeTree(context, folder);
    const note = { code, message, hint: code === 'build_failed' ? TO_MEND_A_BUILD : hint };
    return new Drop(note, [join(folder, 'Dockerfile')]);
  }

  async #prepare(scope: Scope, folder: string, build: Build, signal: AbortSignal): Promise<Prepared> {
    if (build.failure) throw build.failure;
    const settings = { ...this.#settings, signal };
    const source = { fixture: loadFixture(folder), testFlags: {} };
    requireGrants(settings, [source.fixture], true);
    const launcher = await this.#launcher();
    const files = await readFixtureFiles(settings.store, source, signal);
    const prepared = await prepareFixture(scope, { ...launcher, settings }, source, files).catch((error: unknown) => {
      throw error instanceof DogfoodError && error.code === ANSWER_IN_REACH ? dropFor(error) : error;
    });
    const { trees, tests, environment, environmentError, warnings } = prepared;
    if (environmentError) {
      build.failure = await this.#failed(build, basename(folder), environmentError);
      throw build.failure;
    }
    const place = {
      session: launcher.session,
      image: (environment ?? (await this.#subject())).image,
      limits: settings.limits,
      environment: environment?.settings,
    };
    return { original: trees.original, tests: tests as TestSettings, runner: fixtureRunner(settings, place), warnings };
  }
}
