import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { LoopDetector } from '../../../src/gateway/model/loops.js';
import { chat } from '../../../src/gateway/protocols/chat.js';
import { rig } from './rig.js';

const random = (n, encoding = 'hex') => createHash('sha256').update(`${n}`).digest(encoding);
const number = (n) => Number.parseInt(random(n).slice(0, 4), 16);
const letters = (n) => random(n, 'base64').replace(/[^a-z]/gi, '');

/** The turn at which a subject is stopped, or 0. `step` gives a turn's command and its result. */
function stoppedAt(step, turns = 280) {
  const loops = new LoopDetector(50);
  for (let n = 1; n <= turns; n++) {
    const [args, output] = step(n);
    loops.replied({ calls: new Map([[0, { id: `c${n}`, name: 'bash', args }]]), texts: new Map() });
    if (loops.answered({ parse: () => ({ results: [{ id: `c${n}`, output }] }) })) return n;
  }
  return 0;
}

test.each([
  ['nothing', () => ''],
  ['a clock', (n) => new Date(n * 1300).toISOString()],
  ["Gemini CLI's group", (n) => `Process Group PGID: ${100 + 3 * n}`],
  ["Codex's id", (n) => JSON.stringify({ chunk_id: random(n).slice(0, 6), wall_time_seconds: number(n) / 1e10 })],
  ['a port', (n) => `listen 127.0.0.1:${number(n)}`],
  ['a folder with no digit in its name', (n) => `/tmp/job-${letters(n).slice(0, 6)}/a.py`],
  ['an id of any length', (n) => `trace 7${random(n, 'base64url').slice(0, 5 + (n % 7))}`],
  ['two results in turn', (n) => (n % 2 ? 'connection refused' : 'reset')],
  ['lines in any order', (n) => ['one', 'three', 'eleven'].sort((a, b) => number(a + n) - number(b + n)).join('\n')],
])('one failing call whose result holds %s is a loop', (_name, noise) => {
  const turn = stoppedAt((n) => ['make', `${noise(n)}\nerror: no rule`]);
  expect(turn).toBeGreaterThan(50);
  expect(turn).toBeLessThan(60);
});

test('a cycle of calls is a loop, and so in the end is a number that only rises', () => {
  expect(stoppedAt((n) => [['read', 'edit', 'test'][n % 3], 'failed'])).toBe(153);
  expect(stoppedAt((n) => ['./a', `line 1: ${900 + 2 * n} Segmentation fault`], 999)).toBe(301);
});

test.each([
  ['counts down', (n) => ['poll', `${new Date(n * 1000).toISOString()} ${999 - n} jobs left`], 999],
  ['moves on now and then', (n) => ['poll', `id ${random(n).slice(0, 6)}: ${Math.floor(n / 40)}/99 built`], 999],
  ['starts again for each file', (n) => ['poll', `${(n % 20) * 5}%`], 999],
  ['counts up', (n) => ['poll', `${n * 7} rows`], 300],
  [
    'names one file after another',
    (n) => ['tail -1 log', `compiling ${letters(n).slice(0, 3 + (number(n) % 9))}`],
    999,
  ],
  ['follows a growing log', (n) => ['cat log', 'ok\n'.repeat(n)], 300],
  ['sleeps between polls', (n) => (n % 2 ? ['sleep 5', ''] : ['poll', `${999 - n} left`]), 999],
  ['runs the same failing tests between edits', (n) => (n % 2 ? ['test', 'failed'] : [`edit ${n}`, 'ok']), 999],
])('a subject that %s goes on', (_name, step, turns) => {
  expect(stoppedAt(step, turns)).toBe(0);
});

test('an agent with no tools, which finds its commands in the text, can loop too', () => {
  const loops = new LoopDetector(3);
  const ask = (content) => {
    loops.replied({ calls: new Map(), texts: new Map([[0, 'run: make']]) });
    const messages = [
      { role: 'assistant', content: 'run: make' },
      { role: 'user', content },
    ];
    return loops.answered({ protocol: chat, json: { messages }, parse: () => ({ results: [] }) })?.code;
  };
  expect(['a', 'error', 'error', 'error', 'error'].map(ask)).toEqual([...Array(4), 'max_repeats']);
});

test('so can one that asks again for ever when a reply breaks off', async () => {
  const gateway = await rig({ script: 'step = [{ fault = "cut", count = "forever" }]', budget: { max_repeats: 3 } });
  for (let sent = 0; sent < 6; sent++) await gateway.ask('/responses', {}).catch(() => {});
  expect([gateway.halt.reason.detail.code, gateway.summary().usage.requests]).toEqual(['max_repeats', 4]);
});
