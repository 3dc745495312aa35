/** The name that a requirement starts with, in the form in which pip compares names. */
export function normalName(requirement: string): string {
  return (/^[\w.-]+/.exec(requirement)?.[0] ?? '').toLowerCase().replace(/[-_.]+/g, '-');
}

/** Of the names of extras, groups or files, those for testing. Failing that, those for development. */
export function forTests(names: string[]): string[] {
  const having = (word: RegExp): string[] => names.filter((name) => word.test(name));
  const tests = having(/(?<![a-z])test(s|ing)?(?![a-z])/);
  return tests.length > 0 ? tests : having(/(?<![a-z])dev(el(op(ment)?)?)?(?![a-z])/);
}
