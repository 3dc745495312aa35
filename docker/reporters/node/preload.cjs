// Runs as Node starts. If the program is jest or vitest, it adds our reporter to the arguments.
const runner = /\/(jest|vitest)(\.[cm]?js)?$/.exec(process.argv[1] ?? '')?.[1];

if (runner && process.env.DOGFOOD_KIT) {
  // Only the outermost runner reports: one that a test starts is part of that test.
  delete process.env.DOGFOOD_KIT;
  const [flag, reporter] = runner === 'jest' ? ['--reporters', 'jest.cjs'] : ['--reporter', 'vitest.mjs'];
  const theirs = process.argv.some((argument) => argument.startsWith(flag)) ? [] : [`${flag}=default`];
  const end = process.argv.includes('--') ? process.argv.indexOf('--') : process.argv.length;
  process.argv.splice(end, 0, ...theirs, `${flag}=${__dirname}/${reporter}`);
}
