#!/usr/bin/env bash
# Usage: bootstrap-runners.sh OUT_DIR
# Makes the build context for runners/offline.Dockerfile: pytest and go from Debian, vitest and jest from npm.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/common.sh"

[ $# = 1 ] || usage
need_packages mmdebstrap debian-archive-keyring
recipe=$(cd "$(dirname "$0")/../runners" && pwd)
mkdir "$1"
cd "$1"

say "fetching the test runners (once; they are cached)"
mmdebstrap --quiet --variant=extract --include=python3-pytest,golang-go bookworm root
cp "$recipe/package.json" "$recipe/package-lock.json" root/
(cd root && npm ci --ignore-scripts --no-audit --no-fund)

# Python and libc were unpacked too, as dependencies, but the base image has its own.
# npm's hidden lock file can name this host's registry.
(cd root && tar --owner=0 --group=0 --mode=a+rX --exclude=.package-lock.json -cf ../runners.tar \
  node_modules usr/lib/python3/dist-packages usr/bin/pytest* usr/bin/go usr/bin/gofmt usr/lib/go* usr/share/go*)
rm -rf --one-file-system root
cp "$recipe/offline.Dockerfile" Dockerfile
