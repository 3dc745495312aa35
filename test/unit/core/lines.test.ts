import { expect, test } from 'vitest';
import { LineSplitter } from '../../../src/core/text/lines.js';

test('gives the same lines wherever a chunk ends, even inside a character', () => {
  const bytes = Buffer.from('café\n\n日本\nlast');
  for (let cut = 0; cut <= bytes.length; cut++) {
    const splitter = new LineSplitter();
    const lines = [...splitter.push(bytes.subarray(0, cut)), ...splitter.push(bytes.subarray(cut))];
    expect([lines, splitter.end(), splitter.end()]).toEqual([['café', '', '日本'], ['last'], []]);
  }
});

test('takes another separator, and keeps only the start of an endless line', () => {
  const splitter = new LineSplitter({ separator: /[\r\n]/, maxPending: 3 });
  expect(splitter.push(Buffer.from('a\rb\nendless'))).toEqual(['a', 'b']);
  expect(splitter.end()).toEqual(['end']);
});
