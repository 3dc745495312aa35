import { parseXml, type XmlElement } from '@rgrove/parse-xml';
import { nameIn } from './events.js';
import type { FileFinder, Results } from './results.js';

/** How pytest, unittest, jest and Go's tools dress a file that did not load as a test. */
const LOAD_FAILURE = /^collection failure|_FailedTest|Test suite failed to run|\[(build|setup) failed\]/;

function elementsIn(parent: XmlElement): XmlElement[] {
  return parent.children.filter((child): child is XmlElement => child.type === 'element');
}

/** XML 1.0 has no way to write most control characters, yet runners put colour codes in their reports. */
const CONTROL = /&#(x[\da-f]{1,8}|\d{1,8});|[^\P{Cc}\t\n\r]|[\ufffe\uffff]/giu;
const ESCAPE_SYMBOL = '␛';

function withLegalCharacters(xml: string): string {
  return xml.replace(CONTROL, (found, reference: string | undefined) => {
    const code = reference ? Number(`0${reference}`) : found.charCodeAt(0);
    if (code < 0x20 && ![9, 10, 13].includes(code)) return code === 0x1b ? ESCAPE_SYMBOL : '\ufffd';
    return (code >= 0xd800 && code <= 0xdfff) || code === 0xfffe || code === 0xffff || code > 0x10ffff
      ? '\ufffd'
      : found;
  });
}

/** Some runners repeat the message at the start of the text, and some put it after a listing of the source. */
function messageIn(failure: XmlElement): string {
  const [summary, text] = [failure.attributes.message?.trim() ?? '', failure.text.trim()];
  const repeats = text.split('\n', 1)[0]?.includes(summary.split('\n', 1)[0] ?? '');
  return (repeats ? text : `${summary}\n${text}`).replaceAll(ESCAPE_SYMBOL, '\x1b');
}

interface Case {
  element: XmlElement;
  id: string;
}

function* casesIn(element: XmlElement, suites: string[]): Generator<Case> {
  const { name = '', classname = '' } = element.attributes;
  if (element.name === 'testcase') {
    yield { element, id: nameIn([...new Set([...suites, classname, name])].filter(Boolean).join(' > ')) ?? '' };
    return;
  }
  for (const child of elementsIn(element))
    yield* casesIn(child, element.name === 'testsuite' ? [...suites, name] : suites);
}

/** `a` and `a > b`, for `a > b > c`. */
function suitesAround({ id }: Case): string[] {
  return [...id.matchAll(/ > /g)].map(({ index }) => id.slice(0, index));
}

function readCase({ element, id }: Case, suites: Set<string>, results: Results, fileNamed: FileFinder): void {
  const { name = '', classname = '', file } = element.attributes;
  const children = elementsIn(element);
  const failure = children.find((child) => child.name === 'failure' || child.name === 'error');
  const skip = children.find((child) => child.name === 'skipped');
  const unloaded =
    failure && [failure.attributes.message ?? '', classname, name].some((text) => LOAD_FAILURE.test(text));
  const whole = fileNamed(name) ?? (unloaded ? nameIn(name) : undefined);
  const message = failure && messageIn(failure);
  if (skip?.attributes.message === 'collection skipped') return;
  if (whole !== undefined) results.mark(whole, failure ? 'broken' : 'empty', message);
  // Vitest gives a suite an entry only for as long as one of its hooks fails.
  else if (failure && suites.has(id)) results.mark(id, 'broken', message);
  else {
    const notRun = skip || /^(notrun|disabled|skipped)$/.test(element.attributes.status ?? '');
    const status = failure ? 'failed' : notRun ? 'skipped' : 'passed';
    // pytest lists a failed test again if its teardown fails too.
    const unique = failure?.attributes.message?.startsWith('failed on teardown');
    results.add(id, { status, file: nameIn(file), message, unique });
  }
}

/** Throws on XML that is cut off. */
export function readJunit(text: string, results: Results, fileNamed: FileFinder): void {
  const { root } = parseXml(withLegalCharacters(text), { ignoreUndefinedEntities: true });
  const cases = root ? [...casesIn(root, [])] : [];
  const suites = new Set(cases.flatMap(suitesAround));
  for (const one of cases) readCase(one, suites, results, fileNamed);
}
