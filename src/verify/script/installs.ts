// Most public test scripts install their runner first, and write a reward of 0 if that fails. That 0 is no score.
import type { Reason } from '../../core/reasons.js';

const INSTALL_FAILED = new RegExp(
  [
    // apt, apk and dnf
    /^E: (Unable to|Could not|Failed to|List directory|Package .* has no)|^W: Failed to fetch/,
    /^ERROR: (Unable to lock database|unable to select packages)|^Error: Failed to download metadata/,
    // curl, wget and git. Their other complaints may be about a server that the subject was to set up.
    /^(curl: \(\d+\)|fatal: unable to access .*) Could not resolve|^wget: (unable to resolve|bad address)/,
    // pip, uv and conda
    /^ERROR: (No matching distribution|Could not install packages)|^error: externally-managed-environment/,
    /^\s*(error:|×) Failed to (fetch|download)|^error: Request failed after|^CondaHTTPError/,
    // npm and cargo
    /^npm (ERR!|error) code (EAI_AGAIN|ENOTFOUND|ENETUNREACH|EROFS|EACCES)|^error: failed to (get|download)/,
    // An installer that is not there
    /line \d+: (apt|apt-get|pip3?|uvx?|curl|wget|npm|npx): (command )?not found$/,
  ]
    .map(({ source }) => source)
    .join('|'),
);
const OWN_SERVER = /\/\/(localhost|127\.0\.0\.1)\b/;
const MISSING_PACKAGE = /No module named|Cannot find module|command not found|No such file or directory: '[\w.-]+'$/;
const PYTEST_TOTALS = /^(=+ )?\d+ (passed|failed)\b.* in [\d.]+ ?s/;

export function installFailed(line: string): Reason {
  return {
    code: 'install_failed',
    message: `the test script could not install what it needs, so there is no score: ${line}`,
    hint: 'The tests have a network only with --verify-network NAME, such as bridge. apt-get also needs --allow-root.',
  };
}

/** Watches a test script's output for an install that failed. */
export class InstallWatcher {
  #failure: string | undefined;
  #sawOwnServer = false;
  #sawTotals = false;
  #sawMissing = false;

  line(text: string): void {
    this.#sawOwnServer ||= OWN_SERVER.test(text);
    if (INSTALL_FAILED.test(text)) {
      // To install from the container's own server is to test that server.
      if (!this.#sawOwnServer) this.#failure ??= text.trim().slice(0, 200);
    } else if (this.#failure) {
      this.#sawTotals ||= PYTEST_TOTALS.test(text);
      this.#sawMissing ||= MISSING_PACKAGE.test(text);
    }
  }

  /** The first line that told of a failed install. */
  get failure(): string | undefined {
    return this.#failure;
  }

  /** Whether the tests ran all the same and missed nothing, as when the image already has what they install. */
  didWithout(reportedTests: boolean): boolean {
    return (reportedTests || this.#sawTotals) && !this.#sawMissing;
  }
}
