// A test's id may hold a random value, the time, or a constant that the work changes.
// What the tests' own source spells out cannot change, and the rest can.
import { readText } from '../tree/content.js';
import type { Tree } from '../tree/tree.js';
import { isCode, isForeign, isTestFile } from './restore/paths.js';
import type { Results } from './results/results.js';

const WORD = /(?<![\p{L}\d_])[\p{L}_][\p{L}\d_]*/gu;
const HAS_TESTS = /(?<![.\w])(?:test|it)(?:\.\w+)*[(`]|\bdef test|#\[test\]|>>> /;
/** pytest's, which are values even where the test also mentions them. */
const PARAMETERS = /(?<=\w)\[.*/s;
const REPEAT = / #\d+\+*$/;

function wordsIn(text: string): string[] {
  return text.match(WORD) ?? [];
}

/** Finds the tests that now go by another id. */
export class ChangedIds {
  readonly #fixture: Tree;
  readonly #scripts: Set<string>;
  #written: Set<string> | undefined;

  /** `scripts` are the files that the test command names. */
  constructor(fixture: Tree, scripts: Set<string>) {
    this.#fixture = fixture;
    this.#scripts = scripts;
  }

  /** From old id to new. Each test that is gone takes one new test that really ran, so none can be dropped. */
  find({ required, skipped }: { required: string[]; skipped: string[] }, now: Results): Map<string, string> {
    const known = new Set([...required, ...skipped]);
    const gone = required.filter((id) => !now.tests.has(id));
    const fresh = gone.length === 0 ? [] : now.testsThat('passed', 'failed');
    const candidates = new Map(
      fresh
        .filter((id) => !known.has(id) && !known.has(id.replace(REPEAT, '')))
        .map((id) => [id, new Set(wordsIn(id))]),
    );
    const changed = new Map<string, string>();
    if (candidates.size === 0) return changed;
    // The ids with the most words choose first, so that a vague one does not take their only match.
    const wanted = gone
      .map((id) => ({ id, words: this.#fixedWords(id) }))
      .sort((a, b) => b.words.length - a.words.length);
    for (const { id, words } of wanted) {
      for (const [candidate, has] of candidates) {
        if (!words.every((word) => has.has(word))) continue;
        changed.set(id, candidate);
        candidates.delete(candidate);
        break;
      }
    }
    return changed;
  }

  #fixedWords(id: string): string[] {
    this.#written ??= this.#readWords();
    return wordsIn(id.replace(PARAMETERS, '')).filter((word) => this.#written?.has(word));
  }

  #readWords(): Set<string> {
    const words = new Set<string>();
    for (const path of this.#fixture.keys()) {
      if (!isCode(path) || isForeign(path) || path.endsWith('.snap')) continue;
      const text = readText(this.#fixture, path) ?? '';
      if (!isTestFile(path) && !this.#scripts.has(path) && !HAS_TESTS.test(text)) continue;
      for (const word of wordsIn(`${path} ${text}`)) words.add(word);
    }
    return words;
  }
}
