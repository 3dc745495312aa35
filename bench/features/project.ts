import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { stringify } from 'smol-toml';
import type { Scope } from '../../src/core/async/scope.js';
import { packageFile } from '../../src/core/disk/files.js';
import { removeTree } from '../../src/tree/remove.js';
import { time } from '../race.js';

const AGENT = ['python3', '-u', '/opt/demo/agent', '{prompt_file}'];
const ENV = {
  MODEL_URL: '{model_url}',
  MODEL_KEY: '{model_key}',
  MODEL: 'demo',
  MCP: '{mcp_config}',
  SKILLS: '{skills_dir}',
};

/** A git repository with the demo's agent, whose model is scripted. */
export class Project {
  readonly root: string = mkdtempSync(join(tmpdir(), 'dogfood-bench-'));

  constructor(scope: Scope) {
    scope.defer(() => removeTree(this.root));
    scope.defer(() => this.dogfood('clean', '--cache', '--images', '--keep-last', '0'));
    for (const name of ['agent', 'Dockerfile']) {
      cpSync(packageFile(`docker/demo/${name}`), join(this.root, name), { recursive: true });
    }
    this.write({
      '.dockerignore': '*\n!agent\n',
      '.gitignore': '.dogfood\n',
      'dogfood.toml': {
        image: { name: 'dogfood-bench-features:local' },
        subject: { command: AGENT, continue_command: AGENT, env: ENV },
        model: { script: 'model.toml' },
        judge: { script: 'judge.toml' },
      },
      'judge.toml': { step: [{ text: '{"reason": "It did.", "pass": true}', count: 'forever' }] },
    });
    this.script('echo done > answer');
    this.git('init', '--quiet');
    this.commit('An agent');
  }

  /** An object is written as TOML. */
  write(files: Record<string, string | object>): void {
    for (const [path, content] of Object.entries(files)) {
      const file = join(this.root, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, typeof content === 'string' ? content : stringify(content));
    }
  }

  /** The model asks for these commands, and then answers. */
  script(...commands: string[]): void {
    const step = [...commands.map((shell) => ({ shell })), { text: 'Done.', count: 'forever' }];
    this.write({ 'model.toml': { step } });
  }

  commit(message: string): void {
    this.git('add', '--all');
    this.git('commit', '--quiet', '--allow-empty', '--message', message);
  }

  git(...args: string[]): void {
    execFileSync('git', ['-c', 'user.name=bench', '-c', 'user.email=bench@localhost', ...args], { cwd: this.root });
  }

  /** Gives the time in milliseconds. */
  dogfood(...args: string[]): number {
    return time({ argv: [process.execPath, packageFile('dist/dogfood.cjs'), ...args], cwd: this.root }).ms;
  }
}
