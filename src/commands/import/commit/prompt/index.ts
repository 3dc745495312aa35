import { DogfoodError } from '../../../../core/errors.js';
import { excerpt, printable, printableLines } from '../../../../core/text/format.js';
import type { Answer, JudgeModel } from '../../../../judge/model/model.js';
import type { Note } from '../../../../record/common.js';
import type { Decision } from '../decide.js';
import type { Draft } from '../draft.js';
import { Drop } from '../drop.js';
import { describe } from './describe.js';
import { messageOf } from './message.js';
import type { NewName } from './names.js';
import { findQuote } from './quotes.js';
import { readCommit } from './reading.js';
import { findReliedOn, type ReliedOn } from './relied-on.js';

/** A prompt becomes one argument of the subject, and the system limits those. */
const MOST_LISTED = 60;
const LONGEST_DESCRIPTION = 20_000;

export interface Prompt {
  text: string;
  /** For the fixture, so that `--tag` and whoever reads it later know what the import knew. */
  tags: string[];
  warnings: Note[];
  reliesOn: string[];
  describedBy: string | undefined;
}

/** As Markdown's inline code, whatever it holds. */
function quoted(text: string): string {
  const longest = Math.max(0, ...(text.match(/`+/g) ?? []).map(({ length }) => length));
  const [fence, gap] = ['`'.repeat(longest + 1), longest > 0 ? ' ' : ''];
  return fence + gap + printable(text) + gap + fence;
}

function nameLine({ signature, owner, path, from, isOfAnyType }: NewName): string {
  if (isOfAnyType) return `the member ${quoted(signature)}`;
  const of = owner ? ` of ${quoted(owner)},` : '';
  return `${quoted(signature)}${of} in ${quoted(path)}${from ? `, imported from ${quoted(from)}` : ''}`;
}

function listOf({ names, keys, files, errors, texts }: ReliedOn): string[] {
  const lines = [
    ...files.map((path) => `the new file ${quoted(path)}`),
    ...names.map(nameLine),
    ...keys.map((key) => `the key or attribute ${quoted(key)}`),
    ...errors.map((name) => `the kind of error or warning ${quoted(name)}`),
    ...texts.map((text) => `the text ${quoted(text)}`),
  ];
  const list = [...new Set(lines)].slice(0, MOST_LISTED).map((line) => `- ${line}`);
  return list.length > 0 ? ['The tests rely on these, exactly as they are written here:', list.join('\n')] : [];
}

function quotesFix(quote: string, isDescribed: boolean): Note {
  const hint = isDescribed ? 'Edit prompt.md.' : 'Edit prompt.md, or remove the fixture and import it with --describe.';
  return { code: 'quotes_fix', message: `the prompt quotes the fix: ${excerpt(quote)}`, hint };
}

/** A model that cannot be asked at all ends the import. One that cannot describe this commit only drops it. */
function unlessUnreadable(error: unknown): never {
  if (!(error instanceof DogfoodError)) throw error;
  const again = 'Then import again: the tests that have run will not run again.';
  if (error.code === 'unreadable_work') {
    const message = error.message.replace("the subject's work", 'the commit');
    throw new Drop({ code: 'not_described', message, hint: `${error.hint} ${again}` });
  }
  const hint = `Check upstream, key_env and model under [judge], or drop --describe. ${again}`;
  throw new DogfoodError(error.kind, error.code, error.message, { hint, cause: error });
}

/** The commit's message, or with `model` a description of its problem, and then what the tests need and no subject could guess. */
export async function writePrompt(draft: Draft, decision: Decision, model: JudgeModel | undefined): Promise<Prompt> {
  const message = messageOf(draft.commit);
  const described: Answer<string> | undefined =
    model && (await describe(model, draft, decision, message).catch(unlessUnreadable));
  const description = described ? printableLines(described.value.slice(0, LONGEST_DESCRIPTION)) : message;
  const reading = readCommit(draft, decision.split);
  const relied = findReliedOn(draft, decision.split, reading);
  const { names, keys, files, errors, texts } = relied;
  const quote = findQuote(description, reading, [...names.map(({ signature }) => signature), ...texts]);
  const mark = described ? [`(This report is model-written, by ${quoted(described.model)}.)`] : [];
  return {
    text: [description, ...mark, ...listOf(relied)].join('\n\n'),
    tags: [...(described ? ['model-written'] : []), ...(quote ? ['quotes-fix'] : [])],
    warnings: quote ? [quotesFix(quote, described !== undefined)] : [],
    reliesOn: [...new Set([...files, ...names.map(({ name }) => name), ...keys, ...errors, ...texts])],
    describedBy: described?.model,
  };
}
