import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import type { ImageRequest } from '../../../src/image/resolve.js';
import { Masker } from '../../../src/secrets/masker.js';
import { tempFolder, writeFiles } from '../../support/temp.js';

/** A source tree that lasts for one test. Its folder's name, and so its default image name, is unique. */
export class Project {
  readonly root: string;

  constructor(files: Record<string, string> = {}, root = tempFolder()) {
    this.root = root;
    this.write(files);
  }

  path(name: string): string {
    return join(this.root, name);
  }

  write(files: Record<string, string>): this {
    writeFiles(this.root, files);
    return this;
  }

  git(...args: string[]): string {
    const settings = ['user.name=test', 'user.email=test@example.com', 'protocol.file.allow=always', 'gc.auto=0'];
    const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' };
    const options = { cwd: this.root, env, encoding: 'utf8', stdio: 'pipe' } as const;
    return execFileSync('git', [...settings.flatMap((setting) => ['-c', setting]), ...args], options).trim();
  }

  /** Commits everything, and returns the commit. */
  commit(): string {
    this.git('init', '--initial-branch=main');
    this.git('add', '--all', '--', '.', ':!.dogfood');
    this.git('commit', '--allow-empty', '--message=work');
    return this.git('rev-parse', 'HEAD');
  }

  request(changes: Partial<ImageRequest> = {}): ImageRequest {
    return {
      root: this.root,
      config: {},
      build: 'auto',
      allowStale: false,
      exclude: [this.path('.dogfood')],
      cacheFolder: this.path('.dogfood/cache'),
      masker: new Masker(),
      ...changes,
    };
  }
}
