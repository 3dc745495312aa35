# shellcheck shell=bash
# Helpers for every script in this folder. Keep to bash 3.2, which macOS ships.

# shellcheck disable=SC2034  # Read by the scripts that source this file.
CACHE_DIR="${XDG_CACHE_HOME:-$HOME/.cache}/dogfood"

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

die() {
  say "$@"
  exit 1
}

# Prints the calling script's opening comment, so that help and header cannot drift apart.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&2
  exit 2
}

have() { command -v "$1" >/dev/null 2>&1; }

is_root() { [ "$(id -u)" = 0 ]; }

engine_answers() { docker version >/dev/null 2>&1; }

# A short digest of stdin.
digest() {
  if have sha256sum; then sha256sum; else shasum -a 256; fi | cut -c1-16
}

# Installs those of the named Debian packages that are missing.
need_packages() {
  local package missing=()
  for package in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  if ! is_root || ! have apt-get; then
    die "missing Debian packages. On Debian or Ubuntu, run: sudo apt-get install ${missing[*]}"
  fi
  say "installing with apt-get: ${missing[*]}"
  apt-get -qq update >&2 || say "apt-get update failed; trying the package lists as they are"
  DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends \
    "${missing[@]}" >/dev/null </dev/null
}

# unpack_packages PACKAGE... FOLDER: for a server, since installing its package would start it on the host.
unpack_packages() (
  mkdir "${!#}"
  cd "${!#}" || exit
  apt-get -qq update || say "apt-get update failed; trying the package lists as they are"
  apt-get -qq -o APT::Sandbox::User=root download "${@:1:$#-1}"
  for package in *.deb; do dpkg-deb --extract "$package" .; done
)

# cached NAME MAKER...: runs `MAKER... PATH` unless $CACHE_DIR/NAME exists.
# The rename makes a result appear whole or not at all, and the lock lets parallel callers share one.
cached() (
  target="$CACHE_DIR/$1"
  shift
  [ ! -e "$target" ] || exit 0
  mkdir -p "$CACHE_DIR"
  exec 8>"$target.lock"
  flock 8
  [ ! -e "$target" ] || exit 0
  partial="$CACHE_DIR/partial-${target##*/}"
  rm -rf --one-file-system "$partial"
  trap 'rm -rf --one-file-system "$partial"' EXIT
  "$@" "$partial" >&2
  mv "$partial" "$target"
)
