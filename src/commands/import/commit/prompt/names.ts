// The functions, types and members that the fix brings or changes, and that the hidden tests use.
import { posix } from 'node:path';
import { parentOf } from '../../../../tree/tree.js';
import { nameOf } from '../../../../verify/restore/paths.js';
import { hasName, stemOf, wholeName } from '../texts.js';
import { addedIn, type ChangedCode, codeOf, type Line, textOf, wordsIn } from './code.js';
import { type Declaration, declarationsIn } from './declarations.js';
import type { Reading } from './reading.js';

/** The file that stands for its folder. */
const MAIN_FILE = /^(?:index|__init__|mod)$/;
const CONSTRUCTOR = /^(?:constructor|__init__)$/;
/** The statements that make names public, and do not declare them. */
const EXPORTS = /^(?:export (?:type )?\{[^}]*\}|module\.exports = \{.*\}|pub use [^;]*)/gm;
const PYTHON_EXPORTS = /^from \S+ import (?:\([^)]*|.*)/gm;

export interface NewName {
  name: string;
  path: string;
  signature: string;
  owner: string | undefined;
  /** The module from which the tests import it, if that is not its own file. */
  from: string | undefined;
  /** The tests use it on a new type that they never name, so that type and its file are the subject's choice. */
  isOfAnyType?: boolean;
}

/** What the new lines of the tests do with names. */
interface Usage {
  has(name: string): boolean;
  /** After a dot, or as a key. */
  hasMember(name: string): boolean;
  declares(name: string): boolean;
}

export function moduleNameOf(path: string): string {
  return MAIN_FILE.test(stemOf(path)) || path.endsWith('.go') ? nameOf(parentOf(path)) : stemOf(path);
}

function usageIn(tests: ChangedCode[]): Usage {
  const added = addedIn(tests);
  // A test may also reach a name through a text, as in patch("shop.cart.total").
  const dotted = added.flatMap(({ quotes }) => quotes).filter((quote) => /^\w+(?:\.\w+)+$/.test(quote));
  const code = [codeOf(added), ...dotted].join('\n');
  const used = new Set(wordsIn(code));
  const isImport = ({ lines }: Declaration): boolean => /\b(?:require|import)\(/.test(codeOf(lines));
  const declared = tests.flatMap(({ after }) => declarationsIn(after)).filter((one) => !one.owner && !isImport(one));
  return {
    has: (name) => used.has(name),
    hasMember: (name) =>
      used.has(name) &&
      new RegExp(String.raw`(?:\.|::)${wholeName(name)}|${wholeName(name)}(?:[:=](?!=)|(?= [,}])|,)`).test(code),
    declares: (name) => declared.some((one) => one.name === name),
  };
}

/** Where the tests import a name from, if that does not lead to the file that declares it. */
function importedFrom(name: string, declaredIn: string, tests: ChangedCode[]): string | undefined {
  const named = wholeName(name);
  const forms = [
    String.raw`\{[^{}]*?${named}[^{}]*\}\s*(?:from|=\s*require\()\s*['"](.+?)['"]`,
    String.raw`^from ([\w.]+) import (?:\([^()]*|.*)${named}`,
    String.raw`^[ \t]*use ([\w:]+)::(?:\{[^;]*)?${named}`,
  ];
  for (const { path, after } of tests) {
    const module = new RegExp(forms.join('|'), 'm').exec(textOf(after))?.slice(1).find(Boolean);
    if (!module) continue;
    const place = /^\.\.?(?:\/|$)/.test(module) ? posix.join(parentOf(path), module) : module;
    return place.split(/[/.:]/).includes(moduleNameOf(declaredIn)) ? undefined : place;
  }
  return undefined;
}

/** A type keeps its members when only what it extends changes. */
function ownerOf({ owner = '' }: Declaration): string {
  return owner.split(/[(<]| extends | implements /, 1)[0] ?? '';
}

function isUsed(one: Declaration, usage: Usage): boolean {
  const { name, owner, signature } = one;
  const isOfNamedType = usage.has(wordsIn(ownerOf(one)).at(-1) ?? '');
  if (CONSTRUCTOR.test(name)) return isOfNamedType;
  // The tests give these by their order, and never by name.
  const isField = /^class \w+$/.test(ownerOf(one)) && /^[a-z]\w*: /.test(signature);
  return (isField && isOfNamedType) || usage.hasMember(name) || (usage.has(name) && !owner && !usage.declares(name));
}

interface Changed extends Declaration {
  path: string;
  /** The parameters that a function has gained. */
  gained: string[];
}

function parametersOf({ signature }: Declaration): string[] {
  return signature.match(/(?<=[(,{] ?\*{0,2})[\w$]+/g) ?? [];
}

/** Those that the file did not have, or had with another signature. */
function declaredAnew({ path, before, after, added }: ChangedCode): Changed[] {
  const old = declarationsIn(before);
  const squeezed = ({ signature }: Declaration): string => signature.replace(/[\s,;'"]/g, '');
  return declarationsIn(after).flatMap((one) => {
    if (!one.lines.some((line) => added.has(line))) return [];
    const earlier = old.filter((other) => one.name === other.name && ownerOf(one) === ownerOf(other));
    if (earlier.some((other) => squeezed(one) === squeezed(other))) return [];
    const [was] = earlier;
    const gained = was?.kind === 'function' ? parametersOf(one).filter((word) => !hasName(was.signature, word)) : [];
    return { ...one, path, gained };
  });
}

/** The tests may reach a new parameter by way of another function, whose own signature need not show it. */
function usedOf(changed: Changed[], usage: Usage): Changed[] {
  const direct = changed.filter((one) => isUsed(one, usage));
  const isUnshown = (word: string): boolean => !direct.some(({ signature }) => hasName(signature, word));
  return changed.filter(
    (one) => direct.includes(one) || one.gained.some((word) => usage.hasMember(word) && isUnshown(word)),
  );
}

/** The signatures of the new types that neither the tests nor anything that they use names. */
function innerTypes(changed: Changed[], used: Changed[], oldSource: string): Set<string | undefined> {
  const known = [oldSource, ...used.map(({ signature }) => signature)].join('\n');
  const inner = changed.filter(({ kind, name }) => kind === 'type' && !hasName(known, name));
  return new Set(inner.map(({ signature }) => signature));
}

/** Those that the file only now makes public. */
function exportedAnew({ path, before, after }: ChangedCode, usage: Usage): string[] {
  const statements = nameOf(path) === '__init__.py' ? PYTHON_EXPORTS : EXPORTS;
  const exported = (lines: Line[]): string[] =>
    (codeOf(lines).match(statements) ?? []).flatMap((one) => one.match(/[\w$]+(?=\s*(?:[,}]|$))/g) ?? []);
  const old = new Set([
    ...exported(before),
    ...declarationsIn(before)
      .filter(({ signature }) => /^(?:export|pub) /.test(signature))
      .map(({ name }) => name),
  ]);
  return exported(after).filter((name) => !old.has(name) && usage.has(name));
}

export function newNames({ source, tests, oldSource }: Reading): NewName[] {
  const usage = usageIn(tests);
  const named = (path: string, { name, signature, owner }: Pick<NewName, 'name' | 'signature' | 'owner'>): NewName => ({
    name,
    signature,
    owner,
    path,
    from: owner ? undefined : importedFrom(name, path, tests),
  });
  const changed = source.flatMap(declaredAnew);
  const used = usedOf(changed, usage);
  const inner = innerTypes(changed, used, oldSource);
  const before = codeOf(source.flatMap((file) => file.before));
  const declared = used.flatMap((one): NewName[] => {
    if (!inner.has(one.owner)) return [named(one.path, one)];
    // A member that has only moved to such a type is nothing new.
    return hasName(before, one.name) ? [] : [{ ...named(one.path, one), isOfAnyType: true }];
  });
  const exported = source.flatMap((file) =>
    exportedAnew(file, usage)
      .filter((name) => !declared.some((one) => one.name === name))
      .map((name) =>
        named(
          file.path,
          declarationsIn(file.after).find((one) => one.name === name) ?? { name, signature: name, owner: undefined },
        ),
      ),
  );
  return [...declared, ...exported];
}
