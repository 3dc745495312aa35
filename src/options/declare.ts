import * as z from 'zod';

// Each option is declared once. Its type, its check, its flag and its line in the manual come from that.

export interface Option<Schema extends z.ZodType = z.ZodType> {
  /** Takes the value as a caller gives it. The command gets what comes out. */
  schema: Schema;
  /** A flag, as in `--timeout <time>`, or an argument, as in `<run>` or `[path...]`. Without it, only the library has the option. */
  syntax: string | undefined;
  help: string;
  /** The help of `--no-NAME`, which gives `false`. */
  helpIfOff?: string;
  /** Makes the flag repeatable, and one value of all its words. */
  gather?(words: string[]): unknown;
  /** Refuses a second value for the flag, with this hint. Otherwise the last one counts. */
  ifTwice?: string;
  /** Makes it short for the entry of its own name in that other option, which is a table. */
  entryOf?: string;
}

/** Options by their names in the library. */
export type Group = Record<string, Option>;

type Shape<Options extends Group> = { [Name in keyof Options]: Options[Name]['schema'] };
type Entries<Options extends Group> = {
  [Name in keyof Options]: Options[Name] extends { entryOf: string } ? Name : never;
}[keyof Options];

/** As a caller gives them. */
export type Given<Options extends Group> = z.input<z.ZodObject<Shape<Options>>>;
/** As a command gets them. */
export type Values<Options extends Group> = Omit<z.output<z.ZodObject<Shape<Options>>>, Entries<Options>>;

/** What a program can pass, and a command line cannot. context/options.ts has their types. */
export type HookName = 'signal' | 'onEvent' | 'onOutput' | 'onProgress' | 'shell';

/** A use of a command in which some of its options would have no effect. They are refused then. */
export interface Mode<Options extends Group = Group> {
  /** Completes "--jobs does not apply ...". */
  phrase: string;
  holds(values: Values<Options> & { shell?: unknown }): boolean;
  /** Names of options. `no-build` stands for `build: false`. */
  refuses: readonly string[];
  hint: string;
}

export interface Declaration<Options extends Group = Group, Hook extends HookName = HookName> {
  /** As it is typed after `dogfood`. */
  command: string;
  options: Options;
  hooks: readonly Hook[];
  modes?: readonly Mode<Options>[];
}

type OwnMode<Options extends Group> = Mode<Options> & {
  refuses: readonly (keyof Options | `no-${keyof Options & string}`)[];
};

/** Gives a declaration its exact type, and allows a mode to refuse only the command's own options. */
export function declare<Options extends Group, const Hook extends HookName = never>(
  declaration: Omit<Declaration<Options, Hook>, 'modes'> & { modes?: readonly NoInfer<OwnMode<Options>>[] },
): Declaration<Options, Hook> {
  return declaration;
}

export function required<Schema extends z.ZodType>(syntax: string, schema: Schema, help: string): Option<Schema> {
  return { syntax, schema, help };
}

export function optional<Schema extends z.ZodType>(
  syntax: string | undefined,
  schema: Schema,
  help: string,
): Option<z.ZodOptional<Schema>> {
  return { syntax, schema: schema.optional(), help };
}

/** A flag without a value. */
export function toggle(syntax: string, help: string): Option<z.ZodOptional<z.ZodBoolean>> {
  return optional(syntax, z.boolean('must be true or false'), help);
}

export function listOf<Item extends z.ZodType>(item: Item): z.ZodArray<Item> {
  return z.array(item, 'must be a list of texts');
}

/** A flag that is given once for each item of a list. */
export function repeatable<Item extends z.ZodType>(
  syntax: string,
  item: Item,
  help: string,
): Option<z.ZodOptional<z.ZodArray<Item>>> {
  return { ...optional(syntax, listOf(item), help), gather: (words) => words };
}

export function isArgument({ syntax }: Option): boolean {
  return syntax !== undefined && !syntax.startsWith('-');
}

export function isRequired({ schema }: Option): boolean {
  return !(schema instanceof z.ZodOptional);
}

/** `--follow` for `-f, --follow`, and `<run>` for `<run>`. */
export function flagOf({ syntax = '' }: Option): string {
  return /--[\w-]+/.exec(syntax)?.[0] ?? syntax;
}

export function namesIn<Options extends Group>(options: Options): (keyof Options & string)[] {
  return Object.keys(options);
}

/** The schema of a stored copy of these options. */
export function schemaOf<Options extends Group>(options: Options): z.ZodObject<Shape<Options>> {
  const shape = Object.entries(options).map(([name, { schema, help }]) => [name, schema.describe(help)]);
  return z.object(Object.fromEntries(shape) as Shape<Options>);
}

/** Those of a command's values that belong to a group. */
export function valuesIn<Options extends Group>(options: Options, values: NoInfer<Values<Options>>): Values<Options> {
  return Object.fromEntries(Object.entries(values).filter(([name]) => name in options)) as Values<Options>;
}
