import { usageError } from '../../core/errors.js';
import { nearest } from '../../core/text/format.js';
import {
  directivesOf,
  expand,
  flagOf,
  type Instruction,
  instructionsOf,
  mountsOf,
  type Variables,
  wordsOf,
} from './instructions.js';

/** An image that a build reads. `parent` is the one that the result is built on, and `syntax` the frontend. */
export interface Base {
  reference: string;
  role: 'parent' | 'other' | 'syntax';
  platform?: string | undefined;
}

/** What a build of one target needs. */
export interface BuildDependencies {
  bases: Base[];
  /** Of the stages that the target needs, which are all that get built. */
  stages: Instruction[][];
}

const MOST_STAGES = 1000;
/** Arguments matter here only as parts of image names, which are shorter. Each `ARG A=$A$A` doubles one. */
const LONGEST_VALUE = 1024;

interface Stage {
  name: string | undefined;
  from: string;
  platform: string | undefined;
  instructions: Instruction[];
}

function stagesOf(text: string, args: Variables, builtIn: Variables): { stages: Stage[]; globals: Variables } {
  const globals = new Map(builtIn);
  const stages: Stage[] = [];
  for (const instruction of instructionsOf(text)) {
    const words = wordsOf(instruction.rest);
    if (instruction.keyword === 'FROM') {
      const [from = '', platform] = [words[0], flagOf(instruction, 'platform')].map(
        (word) => word && expand(word, globals),
      );
      stages.push({ name: words[2]?.toLowerCase(), from, platform, instructions: [] });
    } else if (stages.length > 0) {
      stages.at(-1)?.instructions.push(instruction);
    } else if (instruction.keyword === 'ARG') {
      for (const [name = '', fallback] of words.map((word) => word.split(/=(.*)/s))) {
        const value = args.get(name) ?? (fallback && expand(fallback, globals));
        if (value !== undefined) globals.set(name, value.slice(0, LONGEST_VALUE));
      }
    }
  }
  if (stages.length <= MOST_STAGES) return { stages, globals };
  const message = `the Dockerfile has ${stages.length} stages, and dogfood reads at most ${MOST_STAGES}`;
  throw usageError('too_many_stages', message, 'Build the image yourself, and run it with --no-build --image NAME.');
}

function targetIn(stages: Stage[], target: string | undefined): Stage | undefined {
  const stage = target === undefined ? stages.at(-1) : stages.findLast(({ name }) => name === target.toLowerCase());
  if (stage || target === undefined) return stage;
  const closest = nearest(
    target,
    stages.flatMap(({ name }) => name ?? []),
  );
  const hint = closest ? `Did you mean "${closest}"?` : `Name a stage with FROM ... AS ${target}, or remove the key.`;
  throw usageError('no_target', `[image] target is "${target}", and the Dockerfile has no such stage`, hint);
}

/** `builtIn` holds the arguments that need no declaring, such as TARGETARCH. */
export function dependenciesOf(
  text: string,
  target: string | undefined,
  args: Variables,
  builtIn: Variables,
): BuildDependencies {
  const { stages, globals } = stagesOf(text, args, builtIn);
  const syntax = args.get('BUILDKIT_SYNTAX') ?? directivesOf(text).get('syntax');
  const bases: Base[] = syntax ? [{ reference: syntax, role: 'syntax' }] : [];
  const needed = new Set<Stage>();

  function use(reference: string, among: Stage[], role: Base['role'], platform?: string): void {
    // Of two stages with one name, BuildKit takes the later.
    const stage = among.findLast(({ name }, index) => name === reference.toLowerCase() || `${index}` === reference);
    if (stage) visit(stage, role);
    else if (reference !== 'scratch' && !bases.some((base) => base.reference === reference)) {
      bases.push({ reference, role, platform });
    }
  }
  function visit(stage: Stage, role: Base['role']): void {
    if (needed.has(stage)) return;
    needed.add(stage);
    use(stage.from, stages.slice(0, stages.indexOf(stage)), role, stage.platform);
    for (const instruction of stage.instructions) {
      const sources = [flagOf(instruction, 'from'), ...mountsOf(instruction).map(({ from }) => from)];
      for (const from of sources) if (from) use(expand(from, globals), stages, 'other');
    }
  }

  const last = targetIn(stages, target);
  if (last) visit(last, 'parent');
  return { bases, stages: [...needed].map(({ instructions }) => instructions) };
}

/** Whether an argument could change more than one label. Once it is declared, every RUN has it in its environment. */
export function affectsMoreThanLabel(stages: Instruction[][], arg: string, label: string): boolean {
  const mention = new RegExp(`\\$\\{?${arg}\\b`);
  return stages.some((instructions) => {
    const declared = instructions.findIndex(
      ({ keyword, rest }) => keyword === 'ARG' && new RegExp(`\\b${arg}\\b`).test(rest),
    );
    return instructions.some(({ keyword, rest, text }, at) => {
      if (keyword === 'RUN' && declared >= 0 && at > declared) return true;
      const isThatLabel = (word: string): boolean => word.replaceAll('"', '').startsWith(`${label}=`);
      return mention.test(
        keyword === 'LABEL'
          ? wordsOf(rest)
              .filter((word) => !isThatLabel(word))
              .join(' ')
          : text,
      );
    });
  });
}
