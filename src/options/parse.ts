import { usageError } from '../core/errors.js';
import { type Declaration, flagOf, type Group, isRequired, type Mode, type Option, type Values } from './declare.js';

/** A message names an option as its reader wrote it. */
export type Spelling = 'flag' | 'option';

type Table = Record<string, unknown>;

const OFF = 'no-';

function spell(options: Group, name: string, spelling: Spelling): string {
  const option = options[name];
  return spelling === 'flag' && option ? flagOf(option) : name;
}

/** For an entry of a mode's `refuses`. */
export function spellRefused(options: Group, entry: string, spelling: Spelling): string {
  if (!entry.startsWith(OFF)) return spell(options, entry, spelling);
  const spelt = spell(options, entry.slice(OFF.length), spelling);
  return spelling === 'flag' ? spelt.replace('--', `--${OFF}`) : `${spelt}: false`;
}

/** For a call that does not fit the function's type. */
export function badOption(message: string, hint = 'Give one object, whose keys are the flags in camel case.'): Error {
  return usageError('bad_option', message, hint);
}

function parseValue(option: Option, value: unknown, spelt: string): unknown {
  if (value === undefined && isRequired(option)) throw badOption(`the option ${spelt} is missing`);
  // Compiling a parser costs more than it saves on one value.
  const { data, error } = option.schema.safeParse(value, { jitless: true });
  const [issue] = error?.issues ?? [];
  if (!issue) return data;
  // A key that is refused may be a secret, given by mistake.
  const keys = issue.code === 'invalid_key' ? [] : issue.path.filter((part) => typeof part === 'string');
  const message = [spelt, ...keys, issue.message].join(' ');
  const hint = `Give it another value (${spelt}: ${option.help}).`;
  const isOfWrongType = issue.code === 'invalid_type' || issue.code === 'invalid_union';
  throw isOfWrongType ? badOption(message, hint) : usageError('bad_flag', message, hint);
}

/** An empty list or `false` asks for nothing that could go unheeded, unless it is `false` that the mode refuses. */
function isAskedFor(entry: string, values: Table): boolean {
  if (entry.startsWith(OFF)) return values[entry.slice(OFF.length)] === false;
  const { [entry]: value = false } = values;
  return value instanceof Object ? Object.keys(value).length > 0 : value !== false;
}

/** Throws if any option that the mode refuses was given, and names them all. */
export function refuseUnused(options: Group, mode: Omit<Mode, 'holds'>, values: Table, spelling: Spelling): void {
  const unused = mode.refuses.filter((entry) => isAskedFor(entry, values));
  if (unused.length === 0) return;
  const names = unused.map((entry) => spellRefused(options, entry, spelling)).join(', ');
  throw usageError('bad_flag', `${names} ${unused.length > 1 ? 'do' : 'does'} not apply ${mode.phrase}`, mode.hint);
}

/** Moves each option that is short for an entry of a table into that table. */
function withEntries(options: Group, parsed: Table, spelling: Spelling): Table {
  const values = { ...parsed };
  for (const [name, { entryOf }] of Object.entries(options)) {
    const { [name]: value } = values;
    if (entryOf === undefined || value === undefined) continue;
    const table = (values[entryOf] ?? {}) as Table;
    if ((table[name] ?? value) !== value) {
      const both = [name, entryOf].map((one) => spell(options, one, spelling)).join(' and ');
      throw usageError('bad_flag', `${both} give ${name} two different values`, 'Drop one of them.');
    }
    values[entryOf] = { ...table, [name]: value };
    delete values[name];
  }
  return values;
}

/** Checks a command's options before it does anything. The CLI and the library both come through here. */
export function parseOptions<Options extends Group>(
  { options, modes = [] }: Pick<Declaration<Options>, 'options' | 'modes'>,
  given: Table,
  spelling: Spelling,
): Values<Options> {
  const parsed: Table = {};
  for (const [name, option] of Object.entries(options)) {
    const value = parseValue(option, given[name], spell(options, name, spelling));
    if (value !== undefined) parsed[name] = value;
  }
  const values = { ...given, ...parsed };
  for (const mode of modes) if (mode.holds(values as Values<Options>)) refuseUnused(options, mode, values, spelling);
  return withEntries(options, parsed, spelling) as Values<Options>;
}
