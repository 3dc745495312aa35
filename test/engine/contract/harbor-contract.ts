// What a Harbor task can observe under --allow-root, which must be the same on every back end.
import { expect, test } from 'vitest';
import { harborTask } from '../../support/benchmarks.js';
import { dogfoodJson, readIn, runScript } from '../../support/cli.js';

const GRANTS = ['--allow-environments', '--allow-root'];
const SLOW = { tags: 'slow' };
const BASE = 'FROM dogfood-base:local\n';
const WITH_DEV = `${BASE}RUN useradd -m -u 1234 -G staff dev && install -d -o dev /app\nWORKDIR /app\n`;
const WHO = 'echo "$(id -un) $(id -Gn) $HOME $(printenv USER || echo unset) $PWD"';
const SERVED = `python3 -c 'import urllib.request as u; u.urlopen("http://127.0.0.1:8000")' 2>/dev/null`;
const SERVER = `${BASE}WORKDIR /app
ENTRYPOINT ["sh", "-c", "echo started >>/tmp/starts; python3 -m http.server & trap \\"kill $!\\" EXIT; \\"$@\\"", "sh"]
`;
/** A lease makes a reader wait at its `open`, by when it has taken the file's size. */
const SHRINKS = `python3 -c '
import fcntl, os, signal, sys
file = os.open(sys.argv[1], os.O_CREAT | os.O_RDWR)
os.write(file, b"a line")
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])
fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
os.mkdir("/ready")
signal.sigwait([signal.SIGIO])
os.truncate(file, 0)
os.close(file)
signal.pause()'`;
const REFILLS = `python3 -c '
import os, signal, sys
os.chdir(sys.argv[1])
for name in range(3000): os.mkdir(str(name))
os.mkdir("/ready")
while os.stat(".").st_nlink > 3000: pass
try: os.mkdir("late")
finally: signal.pause()'`;

const codes = (notes) => notes.map(({ code }) => code);
const passesIf = (check) => `#!/bin/sh\nif ${check}; then echo 1; else echo 0; fi >/logs/verifier/reward.txt\n`;

/** `projectWith` makes a project from its settings and its files. */
export function harborContract(projectWith) {
  async function play(config, files, script, settings = {}) {
    const project = projectWith(settings, harborTask('hello', config, files));
    const { json } = await runScript(project, script, ['--fixture', 'hello', ...GRANTS]);
    const command = async (...args) => (await dogfoodJson(project, args)).json;
    return {
      json,
      said: (name) => readIn(json.dir, `out/${name}.log`),
      verify: (...flags) => command('verify', 'last', '--allow-root', ...flags),
      check: async () => (await command('check', 'hello', '--repeat', '1', ...GRANTS)).fixtures[0],
    };
  }

  test('the subject and the tests each run as their user, with that home', SLOW, async () => {
    const files = { 'environment/Dockerfile': WITH_DEV, 'tests/test.sh': `${passesIf('test -O /tests')}${WHO}` };
    const script = `${WHO}; cat ~/.config/agent/x; touch ~/.config/y /state/z /logs/agent/z made || exit; ls /tests`;
    const config = { agent: { user: 'dev' }, verifier: { user: 'root' } };
    const { json, said } = await play(config, files, `${script}; true`, {
      subject: { home_files: { '.config/agent/x': 'given\n' } },
    });
    expect(said('stdout')).toBe('dev dev staff /home/dev unset /app\ngiven\n');
    expect(said('tests')).toBe('root root /root unset /app\n');
    expect(json).toMatchObject({ verdict: 'passed', changes: { added: ['made'] }, rounds: [{ exit_code: 0 }] });
  });

  test("the image's USER and HOME hold for the set-up, the solution and the tests", SLOW, async () => {
    const files = {
      'environment/Dockerfile': `${WITH_DEV}USER dev\nRUN mkdir -p ~/.local && echo kept >~/.local/x\nENV HOME=/home/dev/.local`,
      'solution/solve.sh': 'id -un >answer',
      'tests/test.sh': `${passesIf('grep -qx dev answer && grep -q kept ~/x && ! touch /tests/x')}${WHO} >/dev/stderr`,
    };
    const environment = { healthcheck: { command: '[[ $(id -un) = dev ]]', retries: 1 } };
    const { json, said, verify, check } = await play({ environment }, files, 'id -un >answer');
    expect(json.verdict).toBe('passed');
    expect(said('tests')).toContain('dev dev staff /home/dev/.local unset /app\n');
    expect(await verify()).toMatchObject({ agrees: true });
    expect(await check()).toMatchObject({ sound: true });
  });

  test.each([
    ['empties a file of the workdir as it is read', `${SHRINKS} /app/log`],
    ['empties a log as it is read', `${SHRINKS} /logs/agent/log`],
    ['writes to a folder as it is removed', `${REFILLS} /logs/verifier`],
  ])('a process that %s fails no run, and is still there for the tests', SLOW, async (_what, program) => {
    const script = `${program} >/dev/null 2>&1 & echo $! >/pid; until [ -e /ready ]; do sleep 0.05; done`;
    const { json } = await play({}, { 'tests/test.sh': passesIf('kill -0 "$(cat /pid)"') }, script);
    expect(json).toMatchObject({ verdict: 'passed', reasons: [] });
  });

  test("a task works in /, on the image's /tests and /solution, and with its own /etc/hosts", SLOW, async () => {
    const files = {
      'environment/Dockerfile': `${BASE}RUN mkdir /tests /solution && echo data >/tests/data\nWORKDIR /\n`,
      'tests/test.sh': passesIf(
        '[ "$(cat answer solution/mine tests/data)" = "/\ndata\ndata" ] && getent hosts shop >&2',
      ),
    };
    const script =
      'pwd >answer; cp /tests/data /solution/mine; echo forged >/tests/data; echo 127.0.0.9 shop >>/etc/hosts';
    const { json, verify } = await play({}, files, script);
    expect(json).toMatchObject({ verdict: 'passed', environment: { workdir: '/' } });
    expect(await verify()).toMatchObject({ verdict: 'passed', agrees: true });
  });

  test.each(['/app', '/etc/shop'])('a ready image gets environment/ in its workdir %s', SLOW, async (workdir) => {
    const environment = { docker_image: 'dogfood-base:local', workdir };
    const files = {
      'environment/Dockerfile': undefined,
      'environment/in.txt': 'old\n',
      'tests/test.sh': `${passesIf(`grep -qx "old new" ${workdir}/in.txt`)}cat in.txt`,
    };
    const { json, verify } = await play({ environment }, files, 'echo "$(cat in.txt) new" >in.txt');
    expect(json.verdict).toBe('passed');
    expect(await verify()).toMatchObject({ agrees: true });
    expect(readIn('/', (await verify('--round', '0')).log)).toBe('old\n');
  });

  test("an ENTRYPOINT's server and the subject's outlast the subject's time", SLOW, async () => {
    const check = `${SERVED} && [ $(wc -l </tmp/starts) = 1 ] && pgrep -f 'sleep 7[7]7' >&2 && ! pgrep -f 'sleep 8[8]8' >&2`;
    const files = { 'environment/Dockerfile': SERVER, 'tests/test.sh': passesIf(check) };
    const { json } = await play({ agent: { timeout_sec: 3 } }, files, 'sleep 777 >/dev/null 2>&1 & sleep 888; true');
    expect(json).toMatchObject({ verdict: 'passed', rounds: [{ stop: 'timeout' }] });
    expect(codes(json.warnings)).toContain('ended_badly');
  });

  test('a subject that ignores the end of its time is killed, and the ENTRYPOINT starts again', SLOW, async () => {
    const files = {
      'environment/Dockerfile': SERVER,
      'tests/test.sh': passesIf(`${SERVED} && ! pgrep -f 'sleep 8[8]8' >&2`),
    };
    const { json } = await play({ agent: { timeout_sec: 2 } }, files, 'trap "" TERM; sleep 888; true');
    expect(json).toMatchObject({ verdict: 'passed', rounds: [{ stop: 'timeout', exit_code: null }] });
  });

  test('steps share one container, with what runs in it and what the tests left, but not the tests', SLOW, async () => {
    const files = {
      'environment/Dockerfile': WITH_DEV,
      'instruction.md': undefined,
      'steps/one/instruction.md': 'python3 -m http.server >/dev/null 2>&1 & sleep 1',
      'steps/one/tests/test.sh': `touch seen /tmp/seen\n${passesIf('true')}`,
      'steps/two/workdir/setup.sh': 'id -un >prepared',
      'steps/two/instruction.md': 'cat prepared; ls seen /tmp/seen; find /tests /dogfood /logs/verifier -type f; true',
      'steps/two/tests/test.sh': passesIf(SERVED),
    };
    const steps = [{ name: 'one' }, { name: 'two', agent: { user: 1234 } }];
    const project = projectWith({}, harborTask('hello', { steps }, files));
    const { json } = await dogfoodJson(project, ['run', '--fixture', 'hello', ...GRANTS]);
    expect(readIn(json.dir, 'out/stdout.log')).toBe('dev\n/tmp/seen\nseen\n');
    expect(json).toMatchObject({ verdict: 'passed', rewards: { reward: 1 } });
  });

  test('an ENTRYPOINT that fails is an error before the subject starts, and says why', SLOW, async () => {
    const entrypoint = 'ENTRYPOINT ["sh", "-c", "[ $$ = 1 ] || { echo can only run as pid 1 >&2; exit 100; }"]';
    const { json, said } = await play({}, { 'environment/Dockerfile': `${BASE}${entrypoint}` }, 'true');
    expect(json).toMatchObject({ verdict: 'error', reasons: [{ code: 'setup_failed' }], rounds: [] });
    expect(said('stderr')).toBe('can only run as pid 1\n');
  });

  test('a user that the image lacks is an error before the subject starts', SLOW, async () => {
    const { json } = await play({ agent: { user: 'ghost' } }, {}, 'true');
    expect(json).toMatchObject({ verdict: 'error', reasons: [{ code: 'no_user' }], rounds: [] });
  });
}
