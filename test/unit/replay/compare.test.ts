import { describe, expect, test } from 'vitest';
import { saysTheSame } from '../../../src/core/text/volatile.js';
import { compareRequests, describePart, outlineOf } from '../../../src/gateway/replay/compare.js';

const USUAL = { system: 'Be brief.', about: 'Runs a command', heat: 0, prompt: 'Fix it', id: 'c1', output: 'ok' };

/** One conversation in each protocol. */
const REQUESTS = {
  '/chat/completions': ({ system, about, heat, prompt, id, output }) => ({
    temperature: heat,
    tools: [{ type: 'function', function: { name: 'bash', description: about } }],
    messages: [
      { role: 'system', content: system },
      { role: 'user', content: prompt },
      { role: 'assistant', tool_calls: [{ id, function: { name: 'bash', arguments: '{}' } }] },
      { role: 'tool', tool_call_id: id, content: output },
    ],
  }),
  '/responses': ({ system, about, heat, prompt, id, output }) => ({
    temperature: heat,
    instructions: system,
    tools: [{ type: 'function', name: 'bash', description: about }],
    input: [
      { role: 'user', content: prompt },
      { type: 'function_call', call_id: id, name: 'bash', arguments: '{}' },
      { type: 'function_call_output', call_id: id, output },
    ],
  }),
  '/v1/messages': ({ system, about, heat, prompt, id, output }) => ({
    temperature: heat,
    system,
    metadata: { user_id: id },
    tools: [{ name: 'bash', description: about }],
    messages: [
      { role: 'user', content: prompt },
      { role: 'assistant', content: [{ type: 'tool_use', id, name: 'bash', input: {} }] },
      { role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content: output }] },
    ],
  }),
  '/v1beta/models/m:generateContent': ({ system, about, heat, prompt, id, output }) => ({
    generationConfig: { temperature: heat },
    systemInstruction: { parts: [{ text: system }] },
    tools: [{ functionDeclarations: [{ name: 'bash', description: about }] }],
    contents: [
      { role: 'user', parts: [{ text: prompt }] },
      { role: 'model', parts: [{ functionCall: { id, name: 'bash', args: {} } }] },
      { role: 'user', parts: [{ functionResponse: { id, name: 'bash', response: { output } } }] },
    ],
  }),
};

function compare(path, a, b, otherPath = path) {
  const found = compareRequests(
    outlineOf({ method: 'POST', path, body: a }),
    outlineOf({ method: 'POST', path: otherPath, body: b }),
  );
  return found && describePart(found);
}

describe.each(Object.entries(REQUESTS))('in %s', (path, write) => {
  const edited = (a, b) => compare(path, write({ ...USUAL, ...a }), write({ ...USUAL, ...b }));

  test.each([
    [{ system: 'Be long.', output: 'also this' }, /^the system prompt$/],
    [{ about: 'Runs a line' }, /^the tools \(bash\)$/],
    [{ heat: 1 }, /^the parameters \((temperature|generationConfig)\)$/],
    [{ output: 'no' }, /^a tool's result \(bash\)$/],
    [{ prompt: 'Mend it' }, /^the history \(message 1\)$/],
  ])('%j is named', (edit, name) => expect(edited({}, edit)).toMatch(name));

  test('times and ids are no difference', () => {
    const a = { system: 'Today:\n2026-01-02', id: 'x7Yq', output: 'done\n0.31s' };
    expect(edited(a, { system: 'Today:\n2027-03-04', id: 'p2Lk', output: 'done\n12s' })).toBeUndefined();
  });
});

test('what is no text counts too, and so do a result under the wrong id and the model in a path', () => {
  const image = (url) => ({ messages: [{ role: 'user', content: [{ type: 'image_url', image_url: { url } }] }] });
  expect(compare('/chat/completions', image('a.png'), image('b.png'))).toBe('the history (messages.0)');
  const right = REQUESTS['/chat/completions'](USUAL);
  const wrong = { ...right, messages: right.messages.with(3, { role: 'tool', tool_call_id: 'c2', content: 'ok' }) };
  expect(compare('/chat/completions', right, wrong)).toMatch(/^a tool's result/);
  expect(compare('/models/a:generateContent', {}, {}, '/models/b:generateContent')).toBe('the parameters (URL path)');
});

test('the order of keys is no difference', () => {
  const [a, b] = [
    { options: { a: 1, b: 2 }, n: 1 },
    { n: 1, options: { b: 2, a: 1 } },
  ];
  expect(compare('/chat/completions', a, b)).toBeUndefined();
});

test.each([
  ['Fri Dec 25 15:26:29 UTC 2026', 'Mon Jan  4 09:00:01 UTC 2027'],
  ['Friday, December 25, 2026', 'Monday, January 4, 2027'],
  ['Fri, 25 Dec 2026 15:26:29 GMT', 'Mon, 04 Jan 2027 09:00:01 GMT'],
  ['12/25/2026, 3:26:29 PM', '1/4/2027, 10:00:01 AM'],
  ['-rw-r--r-- 1 me me 5 Dec 25 15:26 a', '-rw-r--r-- 1 me me 5 Jan  4 09:00 a'],
  ['2026-12-25T15:26:29.120+01:00', '2027-01-04T09:00:01Z'],
  ['real 0m0.012s', 'real 1m2.500s'],
  ['at 1798212389.5', 'at 1799053201.25'],
  ['call_Ab3dE6gH9jK2', 'call_Zy8xW5vU2tS0'],
  ['/tmp/tmpa_3k9x2b/x /tmp/tmp.Ab3dE6gH9j', '/tmp/tmpzz81qq0c/x /tmp/tmp.Zy8xW5vU2t'],
  ['[main 1a2b3c4] Fix', '[main 9f8e7d6] Fix'],
  ['run 20261225-152629-0a1b2c', 'run 20270104-090001-ffee00'],
  ['key [masked OLD]', 'key [masked NEW]'],
])('"%s" is volatile', (a, b) => expect(saysTheSame(a, b)).toBe(true));

test.each([
  ['exit code 1', 'exit code 2'],
  ['a.py:12:30', 'a.py:12:31'],
  ['Decoded 5 items', 'Decoded 6 items'],
  ['Marked 3', 'Marked 4'],
  ['#a1b2c3', '#a1b2c4'],
  ['total 1700000000', 'total 1700000000 bytes'],
  ['call_function', 'call_procedure'],
  ['/src/tmpfiles.py', '/src/tmpfolds.py'],
])('"%s" is not', (a, b) => expect(saysTheSame(a, b)).toBe(false));
