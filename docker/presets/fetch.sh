#!/usr/bin/env bash
# Usage: fetch.sh PRESET OUT_DIR
# Downloads a preset's pinned agent for the engine's platform. None of its code runs on this host.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source-path=SCRIPTDIR source=../dev/lib/common.sh
. "$here/../dev/lib/common.sh"

[ $# = 2 ] || usage
say "fetching $1 (once; it is cached)"
mkdir "$2"
cd "$2"
cp "$here/$1/package.json" .
npm install --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel=error --os=linux --libc=glibc
# npm's hidden lock file can name this host's registry.
rm -f node_modules/.package-lock.json
