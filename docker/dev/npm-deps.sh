#!/usr/bin/env bash
# Usage: npm-deps.sh
# Installs the project's npm packages if they are missing or older than the lock file.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=lib/common.sh
. "$(dirname "$0")/lib/common.sh"

[ $# = 0 ] || usage
cd "$(dirname "$0")/../.."

# npm writes this file last, so an interrupted install does not count.
installed=node_modules/.package-lock.json
if [ ! -f "$installed" ] || [ package-lock.json -nt "$installed" ]; then
  say "installing the npm packages"
  # NODE_ENV=production would leave out the build and test tools.
  npm ci --include=dev --no-audit --no-fund >&2
fi
