#!/usr/bin/env bash
# Usage: bootstrap-rust.sh OUT.tar
# Makes the file system of dogfood-rust:local without a registry: Debian's cargo and BusyBox, unpacked only.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/common.sh"

[ $# = 1 ] || usage
need_packages mmdebstrap debian-archive-keyring

say "fetching Rust (once; it is cached)"
# shellcheck disable=SC2016  # mmdebstrap expands $1 to the new root.
mmdebstrap --quiet --variant=extract --format=tar --include=cargo,gcc,libc6-dev,busybox \
  --extract-hook='ln -s gcc "$1/usr/bin/cc" && chroot "$1" /bin/busybox --install -s /bin' \
  bookworm "$1"
