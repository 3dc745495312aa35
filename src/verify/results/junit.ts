import { parseXml, type XmlElement } from '@rgrove/parse-xml';
import { nameIn } from './events.js';
import type { FileFinder, Results } from './results.js';

/** How pytest, unittest, jest and Go's tools dress a file that did not load as a test. */
const LOAD_FAILURE = /^collection failure|_FailedTest|Test suite failed to run|\[(build|setup) failed\]/;

function elementsIn(parent: XmlElement): XmlElement[] {
  return parent.children.filter((child): child is XmlElement => child.type === 'element');
}

function readCase(element: XmlElement, suites: string[], results: Results, fileNamed: FileFinder): void {
  const { name = '', classname = '', file } = element.attributes;
  const children = elementsIn(element);
  const failure = children.find((child) => child.name === 'failure' || child.name === 'error');
  const skip = children.find((child) => child.name === 'skipped');
  const unloaded =
    failure && [failure.attributes.message ?? '', classname, name].some((text) => LOAD_FAILURE.test(text));
  const whole = fileNamed(name) ?? (unloaded ? nameIn(name) : undefined);
  if (skip?.attributes.message === 'collection skipped') return;
  if (whole !== undefined) results.mark(whole, failure ? 'broken' : 'empty');
  else {
    const id = [...new Set([...suites, classname, name])].filter(Boolean).join(' > ');
    const notRun = skip || /^(notrun|disabled|skipped)$/.test(element.attributes.status ?? '');
    results.add(nameIn(id) ?? '', { status: failure ? 'failed' : notRun ? 'skipped' : 'passed', file: nameIn(file) });
  }
}

/** Throws on XML that is cut off. */
export function readJunit(text: string, results: Results, fileNamed: FileFinder): void {
  const visit = (element: XmlElement, suites: string[]): void => {
    const inner = element.name === 'testsuite' ? [...suites, element.attributes.name ?? ''] : suites;
    if (element.name === 'testcase') readCase(element, suites, results, fileNamed);
    else for (const child of elementsIn(element)) visit(child, inner);
  };
  const { root } = parseXml(text, { ignoreUndefinedEntities: true });
  if (root) visit(root, []);
}
