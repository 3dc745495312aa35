// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the texts of other programs
import { expect, test } from 'vitest';
import { writePrompt } from '../../../src/commands/import/commit/prompt/index.js';
import { splitByNames } from '../../../src/commands/import/commit/split.js';
import { treeOfTexts } from '../../../src/tree/tree.js';

async function prompted(before, change, message = 'Do it') {
  const draft = { commit: { message }, workspace: treeOfTexts(before), result: treeOfTexts({ ...before, ...change }) };
  const prompt = await writePrompt(draft, { split: splitByNames(Object.keys(change), []) }, undefined);
  return { ...prompt, listed: prompt.text.match(/(?<=^- ).*/gm) ?? [] };
}

const TYPESCRIPT = `export interface Options {
  port: number;
  retries?: number; // secret
}
export async function connect<T extends { id: string }>(
  host: string,
  { tls = false }: { tls?: boolean } = {},
): Promise<T> {
  const result = secret(host);
  if (!host) throw new Error(\`no such host: \${host}\`);
}
export const twice = (n: number): number => secret(n) * 2;
function secret(n) { return n; }
`;

const PYTHON = `from dataclasses import dataclass

@dataclass
class Point:
    x: int
    y: int = 0

class Cart(Base):
    """It isn't 'secret'."""
    def __init__(self, items=()):
        self.items = items

    def match(self, code: str,
              strict: bool = False) -> "Cart":  # secret
        total = 1
        raise ValueError(f"unknown code {code!r} in the cart")

def short(a): print("secret")
`;

const GO = `package shop

import "time"

const (
	Open State = iota
	Closed
)

type Cart struct {
	Limit int \`json:"limit"\`
	secret int
}

func (c *Cart) Add(items map[string]struct{}, at time.Time) (int, error) {
	result := at.Format(time.RFC3339)
	return 0, fmt.Errorf("the cart holds at most %d items", c.Limit)
}
`;

const RUST = `pub enum Error {
    Empty,
    TooLong(usize),
}
impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Result<Self, Error> { secret(text) }
}
#[cfg(test)]
mod tests {
    fn parse() { "is not a message"; }
}
`;

test.each([
  [
    'TypeScript',
    { 'src/net.ts': 'export interface Options {\n  port: number;\n}\n' },
    {
      'src/net.ts': TYPESCRIPT,
      'test/net.test.ts': `import { connect, twice } from '../src';
        const result = connect('', { port: twice(1), retries: 2 });
        expect(result).rejects.toThrow(/^no such host/); // secret`,
    },
    [
      '`retries?: number` of `export interface Options`, in `src/net.ts`',
      '`export async function connect<T extends { id: string }>(host: string, { tls = false }: { tls?: boolean } = {}): Promise<T>` in `src/net.ts`, imported from `src`',
      '`export const twice = (n: number): number => …` in `src/net.ts`, imported from `src`',
      'the text `no such host: ${host}`',
    ],
  ],
  [
    'JavaScript',
    { 'sum.js': 'function half(n) { return n / 2; }\nmodule.exports = {};' },
    {
      'sum.js': 'function half(n) { return n / 2; }\nmodule.exports = { half };',
      'lib/slug.js': 'exports.slugify = function (text, options) { return options.separator + Number.EPSILON; };',
      'lib/unused.js': '',
      'a.test.js': `const { half } = require('./sum');\nconst slug = require('./lib/slug');\nslug.slugify(Number.EPSILON, { separator: '-' });`,
    },
    [
      'the new file `lib/slug.js`',
      '`exports.slugify = function (text, options)` in `lib/slug.js`',
      '`function half(n)` in `sum.js`',
      'the key or attribute `separator`',
    ],
  ],
  [
    'Python',
    { 'shop/__init__.py': '' },
    {
      'shop/cart.py': PYTHON,
      'tests/test_cart.py': `from shop.cart import Cart, Point, short\ndef test():\n    total = short(Point(1, 2))\n    with raises(ValueError, match="unknown code .* in the cart"):\n        Cart().match("a")`,
    },
    [
      'the new file `shop/cart.py`',
      '`class Point` in `shop/cart.py`',
      '`x: int` of `class Point`, in `shop/cart.py`',
      '`y: int` of `class Point`, in `shop/cart.py`',
      '`class Cart(Base)` in `shop/cart.py`',
      '`def __init__(self, items=())` of `class Cart(Base)`, in `shop/cart.py`',
      '`def match(self, code: str, strict: bool = False) -> "Cart"` of `class Cart(Base)`, in `shop/cart.py`',
      '`def short(a)` in `shop/cart.py`',
      'the kind of error or warning `ValueError`',
      'the text `unknown code {code!r} in the cart`',
    ],
  ],
  [
    'Go',
    { 'go.mod': '' },
    {
      'cart.go': GO,
      'cart_test.go': `func TestAdd(t *testing.T) {\n\tc := Cart{Limit: Closed}\n\tresult, err := c.Add(nil, time.RFC3339)\n\twant := "the cart holds at most 2 items"\n}`,
    },
    [
      '`Closed` in `cart.go`',
      '`type Cart struct` in `cart.go`',
      '`` Limit int `json:"limit"` `` of `type Cart struct`, in `cart.go`',
      '`func (c *Cart) Add(items map[string]struct{}, at time.Time) (int, error)` in `cart.go`',
      'the text `the cart holds at most %d items`',
    ],
  ],
  [
    'Rust',
    { 'src/parse.rs': 'pub enum Error {\n    Empty,\n}\n' },
    {
      'src/parse.rs': RUST,
      'tests/parse.rs': `use shop::{Error, Parser};\nfn t() { assert_eq!(Parser::new("is not a message").parse(), Err(Error::TooLong(3))); }`,
    },
    [
      '`TooLong(usize)` of `pub enum Error`, in `src/parse.rs`',
      "`pub fn new(text: &'a str) -> Result<Self, Error>` of `impl<'a> Parser<'a>`, in `src/parse.rs`",
    ],
  ],
])('a prompt lists what the tests rely on, and nothing of a body: %s', async (_, before, change, wanted) => {
  expect((await prompted(before, change)).listed).toEqual(wanted);
  const windows = (files) =>
    Object.fromEntries(Object.entries(files).map(([path, text]) => [path, `\ufeff${text.replaceAll('\n', '\r\n')}`]));
  expect((await prompted(windows(before), windows(change))).listed).toEqual(wanted);
});

test('a prompt names no type, constructor or helper that only the fix uses', async () => {
  const before = {
    'a.py':
      'class Old:\n    def __init__(self): pass\ndef _wrap(f):\n    f.clear = 1\ndef cached(f):\n    return _wrap(f)\n',
  };
  const source = `class Old:
    def __init__(self, warn=False): pass
class Inner:
    def __init__(self, f): pass
    def clear(self): pass
    def stats(self): pass
def _wrap(f, info=None):
    return Inner(f)
def cached(f, info=False):
    return _wrap(f, info)
`;
  const tests = 'super().__init__(False, 1)\nf = cached(g, info=True)\nf.clear()\nf.stats()';
  expect((await prompted(before, { 'a.py': source, 'test_a.py': tests })).listed).toEqual([
    'the member `def stats(self)`',
    '`def cached(f, info=False)` in `a.py`',
  ]);
});

test('a new parameter is listed where the tests reach it through another function', async () => {
  const [was, is] = ['', ', strict=False'].map((more) => `def parse(text${more}): pass\ndef load(**kw): parse(**kw)\n`);
  const { listed } = await prompted({ 'a.py': was }, { 'a.py': is, 'test_a.py': 'load(strict=True)' });
  expect(listed).toEqual(['`def parse(text, strict=False)` in `a.py`']);
});

test('a message is listed even if the source has it elsewhere, and a mended body lists nothing', async () => {
  const guard = '    if n < 0: raise ValueError("n must be at least 0")\n';
  const before = { 'a.py': `def take(n):\n${guard}def drop(n):\n    return n\n` };
  const source = { 'a.py': `def take(n):\n${guard}def drop(n):\n${guard}    return n\n` };
  expect(
    (await prompted(before, { ...source, 'test_a.py': 'raises("n must be at least 0", drop, -1)' })).listed,
  ).toEqual(['the text `n must be at least 0`']);
  expect((await prompted(before, { ...source, 'test_a.py': 'assert drop(1) == 1' })).text).toBe('Do it');
});

test.each([
  [
    'another kind of error',
    ['a.py', 'raise TypeError(why)', 'try: find()\nexcept KeyError:\n    raise ValueError(why)'],
    ['test_a.py', 'raises(ValueError)\nraises(KeyError)'],
    ['the kind of error or warning `ValueError`'],
  ],
  [
    'a text that the tests have right after a word',
    ['a.go', '', 'line += "[=true|false]"'],
    ['a_test.go', 'const usage = `\n  --all[=true|false]`'],
    ['the text `[=true|false]`'],
  ],
  [
    'a message whose pattern has a line of its own',
    ['a.js', '', 'fail(`value is invalid: ${value}`);'],
    ['a.test.js', 'toThrow(\n  /value is invalid/,\n);'],
    ['the text `value is invalid: ${value}`'],
  ],
])('a prompt lists %s', async (_, [path, was, is], [testPath, text], wanted) => {
  expect((await prompted({ [path]: was }, { [path]: is, [testPath]: text })).listed).toEqual(wanted);
});

test.each([
  ['use `Object.create(null)`', true],
  ['Now it says const found = Object.create(null); there', true],
  ['fix(parse): use an object with a null prototype', true],
  ['Change `i <= n` to `i < n`', true],
  ['`i <= n` reads one key too many', false],
  ['parse("toString=1") should give its value', false],
  ['Fix `parse()` for keys such as toString, which any object has', false],
  ['Let callers use any key (#12)', false],
])('whether %j quotes the fix is %s', async (message, isFlagged) => {
  const source = (empty, bound) => ({
    'q.js': `function parse(text) {\n  const found = ${empty};\n  for (let i = 0; ${bound}; i++) read();\n}`,
  });
  const change = { ...source('Object.create(null)', 'i < n'), 'q.test.js': 'parse("toString=1")' };
  const { tags, warnings } = await prompted(source('{}', 'i <= n'), change, message);
  expect([tags, warnings.map(({ code }) => code)]).toEqual(isFlagged ? [['quotes-fix'], ['quotes_fix']] : [[], []]);
});
