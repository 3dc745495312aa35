// Most public test scripts install their runner first, and write a reward of 0 if that fails. That 0 is no score.

const INSTALLER =
  /^[^#\n]*\b(apt|apt-get|apk|dnf|yum|pip3?|uvx?|conda|npm|npx|yarn|pnpm|cargo|gem|curl|wget|git clone)\b/m;

const INSTALL_FAILED = new RegExp(
  [
    // apt, apk and dnf
    /^E: (Unable to|Could not|Failed to|List directory|Package .* has no)|^W: Failed to fetch/,
    /^ERROR: (Unable to lock database|unable to select packages)|^Error: Failed to download metadata/,
    // curl, wget and git
    /^curl: \((5|6|35|60)\)|^wget: (unable to resolve|bad address)|^fatal: unable to access 'http/,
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
const MISSING_PACKAGE = /No module named|Cannot find module|command not found|No such file or directory: '[\w.-]+'$/;
const PYTEST_TOTALS = /^(=+ )?\d+ (passed|failed)\b.* in [\d.]+ ?s/;

/** Watches a test script's output for an install that failed. */
export class InstallWatcher {
  readonly #installs: boolean;
  #failure: string | undefined;
  #sawTotals = false;
  #sawMissing = false;

  /** The subject's code can print anything, so only a script that installs something can fail to. */
  constructor(scripts: string[]) {
    this.#installs = scripts.some((script) => INSTALLER.test(script));
  }

  line(text: string): void {
    if (!this.#installs) return;
    if (INSTALL_FAILED.test(text)) this.#failure ??= text.trim().slice(0, 200);
    else if (this.#failure) {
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
