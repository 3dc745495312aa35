import { execFileSync } from 'node:child_process';
import { type Browser, chromium } from 'playwright-core';
import { packageFile } from '../../../src/core/disk/files.js';

const FIND_OR_INSTALL = '. "$1"; have chromium || need_packages chromium; command -v chromium';
const QUIET = ['gpu', 'quic', 'background-networking', 'component-update', 'sync'].map((what) => `--disable-${what}`);

/** The browser that CHROMIUM names, or else the one on PATH, which is installed from Debian if there is none. */
export function launchBrowser(): Promise<Browser> {
  const executablePath =
    process.env.CHROMIUM ??
    execFileSync('bash', ['-c', FIND_OR_INSTALL, 'browser', packageFile('docker/dev/lib/common.sh')], {
      encoding: 'utf8',
    });
  return chromium.launch({ executablePath: executablePath.trim(), args: QUIET });
}
