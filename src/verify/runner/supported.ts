// To add a test runner, write its hook in docker/container/hooks and list it here.

interface SupportedRunner {
  /** As a shell line starts it, and as its hook reports it. */
  name: string;
  /** Its files in docker/container/hooks. A runner with none has its own output read by the shim. */
  hooks: string[];
  /** The programs that shim.sh stands in front of. */
  shims: string[];
  /** A pattern for the files that only configure it. The subject's changes to them are set aside. */
  configFiles?: string;
  /** A pattern for the folders in which it is installed. Changes there are set aside too. */
  packages?: string;
}

/** A pattern for the extension of a JavaScript or TypeScript file. */
export const SCRIPT = '[cm]?[jt]sx?';

function configsOf(runner: string): string {
  return String.raw`(?:${runner}[.-](?:[\w-]+\.)?(?:config|setup|workspace|projects)|setupTests)\.(?:json|${SCRIPT})$`;
}

export const SUPPORTED_RUNNERS: readonly SupportedRunner[] = [
  { name: 'unittest', hooks: ['python/dogfood_unittest.py'], shims: ['python', 'python3'] },
  {
    name: 'pytest',
    hooks: ['python/dogfood_pytest.py'],
    shims: ['pytest'],
    configFiles: String.raw`(?:conftest\.py|\.?pytest\.(?:ini|toml))$`,
    packages: 'site-packages/(?:_?pytest|pluggy)',
  },
  { name: 'node --test', hooks: ['node/node-test.mjs'], shims: ['node'] },
  {
    name: 'jest',
    hooks: ['node/jest.cjs'],
    shims: ['node'],
    configFiles: `${configsOf('jest')}|__mocks__/`,
    packages: String.raw`node_modules/(?:@jest|jest(?:-[\w-]+)?|babel-jest|expect)`,
  },
  {
    name: 'vitest',
    hooks: ['node/vitest.mjs'],
    shims: ['node'],
    configFiles: configsOf('vitest'),
    packages: 'node_modules/@?vitest',
  },
  {
    name: 'mocha',
    hooks: ['node/mocha.cjs'],
    shims: ['node'],
    configFiles: String.raw`(?:\.mocharc\.\w+|mocha\.opts)$`,
    packages: 'node_modules/mocha',
  },
  { name: 'go test', hooks: [], shims: ['go'] },
  // Its settings can name a program that runs in place of each test program.
  { name: 'cargo test', hooks: [], shims: ['cargo'], configFiles: String.raw`\.cargo/config(?:\.toml)?$` },
];
