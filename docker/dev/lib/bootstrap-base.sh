#!/usr/bin/env bash
# Usage: bootstrap-base.sh OUT.tar
# Makes the base image's file system without a registry: Debian's packages, plus this host's node and npm.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/common.sh"

[ $# = 1 ] || usage
need_packages mmdebstrap debian-archive-keyring

# The hooks below read these.
HOST_NODE=$(node -p process.execPath)
HOST_NPM=$(dirname "$(dirname "$(readlink -f "$(command -v npm)")")")
export HOST_NODE HOST_NPM
[ -f "$HOST_NPM/bin/npm-cli.js" ] || die "npm on PATH is a wrapper; put the bin folder of a Node.js release first on PATH"

say "bootstrapping Debian (once; it is cached)"
# shellcheck disable=SC2016  # mmdebstrap expands $1 to the new root.
mmdebstrap --quiet --variant=apt --format=tar \
  --include=python3,git,bubblewrap,ripgrep,procps,curl,ca-certificates,libatomic1 \
  --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --customize-hook='install -m 755 "$HOST_NODE" "$1/usr/local/bin/node"' \
  --customize-hook='mkdir -p "$1/usr/local/lib/node_modules/npm"' \
  --customize-hook='tar -C "$HOST_NPM" --exclude=npmrc --exclude=.npmrc -c . |
    tar -C "$1/usr/local/lib/node_modules/npm" --no-same-owner -x' \
  --customize-hook='for name in npm npx; do ln -s "../lib/node_modules/npm/bin/$name-cli.js" "$1/usr/local/bin/$name"; done' \
  --customize-hook='chroot "$1" env -i PATH=/usr/local/bin:/usr/bin npm --cache=/tmp/npm --version >/dev/null ||
    { echo "the node and npm of this host do not run on plain Debian; use a Node.js release build" >&2; exit 1; }' \
  --customize-hook='cd "$1/etc" && rm -rf apt/sources.list apt/sources.list.d/* hostname resolv.conf' \
  bookworm "$1"
