#!/usr/bin/env bash
# Usage: with-private-engine.sh FLAVOUR COMMAND...
# Runs COMMAND with a private engine that lives exactly as long.
set -euo pipefail
here=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source-path=SCRIPTDIR source=common.sh
. "$here/lib/common.sh"

# The janitor sits outside our process group and acts when its input closes, which even SIGKILL brings about.
# So there is one way to clean up, and a second Ctrl-C cannot interrupt it.
start_janitor() {
  # shellcheck disable=SC2016  # Expanded by the janitor.
  exec 9> >(exec setsid bash -c 'read -r
    if [ -e "$2/private-engine" ]; then "$1" stop "$2" || exit; fi
    rm -rf --one-file-system "$2"' janitor "$here/../engine.sh" "$dir" >&2)
  janitor=$!
}

await_janitor() {
  trap '' INT TERM HUP
  exec 9>&-
  wait "$janitor" || say "could not remove the engine in $dir"
}

has_terminal() { [ "$(ps -o tpgid= -p $$)" -eq "$(ps -o pgid= -p $$)" ]; }

forward() {
  signalled=$((128 + $(kill -l "$1")))
  # A terminal has sent Ctrl-C to the child already, and a second one may tell it to skip its clean-up.
  if [ "$1" = INT ] && has_terminal; then return 0; fi
  kill -s "$1" "${child:-}" 2>/dev/null || true
}

# Bash runs no trap while a foreground command lives, so this waits for a background one.
supervise() {
  local status=0
  [ -z "$signalled" ] || exit "$signalled"
  (
    trap - INT QUIT
    exec "$@"
  ) <&0 9>&- &
  child=$!
  while kill -0 "$child" 2>/dev/null; do wait "$child" || true; done
  wait "$child" || status=$?
  child=''
  return $status
}

[ $# -ge 2 ] || usage
flavour=$1
shift

signalled=''
trap 'forward INT' INT
trap 'forward TERM' TERM
trap 'forward HUP' HUP

# /tmp is often held in memory, and a long TMPDIR would overflow the socket's path.
dir=$(mktemp -d /var/tmp/dogfood-engine.XXXXXX)
start_janitor
trap await_janitor EXIT

say "starting a private engine ($flavour) in $dir"
supervise "$here/../engine.sh" start "$dir" --flavour "$flavour" </dev/null
have docker || need_packages docker.io
unset DOCKER_CONTEXT DOCKER_TLS DOCKER_TLS_VERIFY DOCKER_CERT_PATH DOCKER_API_VERSION
eval "$("$here/../engine.sh" env "$dir")"
supervise "$here/../image.sh" base </dev/null
supervise "$@"
