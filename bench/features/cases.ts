import { randomUUID } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type * as dogfood from '../../src/index.js';
import type { Project } from './project.js';

/** The same work as a command and as a call. */
export interface Work {
  args: string[];
  call(library: typeof dogfood): unknown;
}

export interface Case {
  unit: string;
  usual: number;
  /** Gives a function, since some work needs a new folder each time. */
  prepare(project: Project, size: number): () => Work;
}

const ANSWERED = { file: 'answer', matches: 'done' };
const CASE = 'case/fixture.toml';

function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

function files(count: number, make: (index: number) => [string, string | object]): Record<string, string | object> {
  return Object.fromEntries(times(count, make));
}

function fixture(project: Project, keys: object): void {
  project.write({ [CASE]: { prompt: 'Go', assert: [ANSWERED], ...keys }, 'case/workspace/readme': '' });
}

function running(project: Project, keys: object): () => Work {
  fixture(project, keys);
  return () => ({
    args: ['run', '--fixture', 'case', '--allow-environments', '--allow-root'],
    call: ({ run }) => run({ fixture: 'case', allowEnvironments: true, allowRoot: true }),
  });
}

function takeTurns(project: Project, turns: number): void {
  project.script(...times(turns, (index) => `seq ${index} ${index + 300}`), 'echo done > answer');
}

function record(project: Project, turns: number): void {
  takeTurns(project, turns);
  fixture(project, {});
  project.dogfood('run', '--fixture', 'case', '--run-id', 'recorded');
}

function manyFixtures(project: Project, count: number): void {
  const one = (index: number): object => ({ prompt: `Task ${index}`, files: { readme: '' }, assert: [ANSWERED] });
  project.write(files(count, (index) => [`cases/c${index}.fixture.toml`, one(index)]));
}

function editAgent(project: Project): void {
  project.write({ 'agent/edit': randomUUID() });
}

const MCP_SERVER = `import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    if "id" in asked: print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": {}}), flush=True)`;

export const CASES: Record<string, Case> = {
  assertions: {
    unit: 'turns, with as many assertions',
    usual: 20,
    prepare(project, size) {
      takeTurns(project, size);
      return running(project, { assert: times(size, (index) => ({ tool: 'shell', args: `seq ${index} ` })) });
    },
  },
  commands: {
    unit: 'assertions that run a command',
    usual: 3,
    prepare: (project, size) =>
      running(project, { assert: times(size, (index) => ({ command: `grep -q done answer # ${index}` })) }),
  },
  judge: {
    unit: 'statements for a scripted judge',
    usual: 3,
    prepare: (project, size) => running(project, { assert: times(size, (index) => ({ judge: `It did ${index}` })) }),
  },
  conversation: {
    unit: 'replies of the user',
    usual: 3,
    prepare: (project, size) =>
      running(project, { user: { replies: times(size, (index) => ({ say: `And ${index}` })), max_turns: size + 1 } }),
  },
  replay: {
    unit: 'turns',
    usual: 20,
    prepare(project, size) {
      record(project, size);
      return () => ({
        args: ['run', '--fixture', 'case', '--replay', 'recorded'],
        call: ({ run }) => run({ fixture: 'case', replay: 'recorded' }),
      });
    },
  },
  transcript: {
    unit: 'turns',
    usual: 20,
    prepare(project, size) {
      record(project, size);
      return () => ({ args: ['transcript', 'recorded'], call: ({ transcript }) => transcript({ run: 'recorded' }) });
    },
  },
  compare: {
    unit: 'fixtures, after an edit',
    usual: 4,
    prepare(project, size) {
      manyFixtures(project, size);
      project.commit('Fixtures');
      editAgent(project);
      return () => ({
        args: ['compare', 'git:HEAD', '.', '--fixture', 'cases'],
        call: ({ compare }) => compare({ a: 'git:HEAD', b: '.', fixtures: ['cases'] }),
      });
    },
  },
  history: {
    unit: 'builds, of 5 fixtures each',
    usual: 3,
    prepare(project, size) {
      manyFixtures(project, 5);
      for (let build = 0; build < size; build++) {
        editAgent(project);
        project.commit(`Build ${build}`);
        project.dogfood('suite', 'cases', '--repeat', '1');
      }
      return () => ({ args: ['history'], call: ({ history }) => history() });
    },
  },
  services: {
    unit: 'services',
    usual: 1,
    prepare(project, size) {
      const server = { image: 'dogfood-base:local', command: ['python3', '-m', 'http.server', '8000'] };
      return running(project, { services: files(size, (index) => [`s${index}`, server]) });
    },
  },
  mcp: {
    unit: 'MCP servers, with as many skills',
    usual: 2,
    prepare(project, size) {
      const skill = (index: number): string => `---\nname: s${index}\ndescription: One of many\n---\nDo it.\n`;
      project.write(files(size, (index) => [`case/skills/s${index}/SKILL.md`, skill(index)]));
      return running(project, {
        mcp: files(size, (index) => [`m${index}`, { command: ['python3', '-c', MCP_SERVER] }]),
      });
    },
  },
  artifacts: {
    unit: 'files for separate tests, under root',
    usual: 500,
    prepare(project, size) {
      project.script(`mkdir -p /srv/site; seq ${size} | split -l1 -a5 - /srv/site/; echo done > answer`);
      return running(project, {
        environment: { image: 'dogfood-base:local', workdir: '/app', user: 'root' },
        verify: { command: '[ -e /srv/site/aaaaa ]', environment_mode: 'separate', artifacts: ['/srv/site'] },
      });
    },
  },
  restore: {
    unit: 'files, of a run that kept its changes',
    usual: 1000,
    prepare(project, size) {
      project.write(files(size, (index) => [`case/workspace/d${index % 50}/f${index}`, randomUUID().repeat(30)]));
      fixture(project, {});
      project.dogfood('suite', 'case', '--repeat', '1', '--keep', 'changes');
      const [run = ''] = readdirSync(join(project.root, '.dogfood/runs'));
      return () => {
        const out = `restored/${randomUUID()}`;
        return { args: ['restore', run, '--out', out], call: ({ restore }) => restore({ run, out }) };
      };
    },
  },
  import: {
    unit: 'commits that each make a fixture',
    usual: 3,
    prepare(project, size) {
      for (let index = 0; index < size; index++) {
        const test = `import unittest, m${index}\nclass T(unittest.TestCase):\n  def test(self): assert m${index}.one == 1\n`;
        project.write({ [`m${index}.py`]: 'one = 1\n', [`tests/test_m${index}.py`]: test });
        project.commit(`Add the module m${index}`);
      }
      const [range, verify] = [`HEAD~${size}..HEAD`, 'python3 -m unittest discover -s tests'];
      return () => {
        const out = `imported/${randomUUID()}`;
        return {
          args: ['import', 'commit', range, '--out', out, '--verify', verify],
          call: ({ importCommit }) => importCommit({ revs: [range], out, verify }),
        };
      };
    },
  },
};
