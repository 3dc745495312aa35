#!/usr/bin/env bash
# Usage: with-engine.sh [--flavour debian|containerd|podman] COMMAND...
# Runs COMMAND with an engine that has dogfood-base:local, and exits as COMMAND does.
# It takes the engine that the Docker CLI finds. If none answers, or with --flavour,
# it starts a private one and removes that afterwards.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source-path=SCRIPTDIR source=dev/lib/common.sh
. "$here/dev/lib/common.sh"

run_on_own_engine() {
  local endpoint
  endpoint=${DOCKER_HOST:-$(docker context inspect --format '{{.Endpoints.docker.Host}}' 2>/dev/null || true)}
  # A TCP context carries certificates, which DOCKER_HOST alone would lose.
  case $endpoint in unix://* | ssh://*) export DOCKER_HOST=$endpoint ;; esac
  "$here/image.sh" base </dev/null
  exec "$@"
}

explain_missing_engine() {
  if have docker; then docker version 2>&1 >/dev/null | tail -n 1 >&2 || true; fi
  if [ "$(uname -s)" = Darwin ]; then
    die "no Docker engine answers. Install and start Docker Desktop or Colima, then try again"
  fi
  die "no Docker engine answers. Install and start one (on Debian or Ubuntu: sudo apt-get install docker.io)" \
    "and join the docker group, or run this as root on Debian or Ubuntu to get a private one"
}

flavour=''
if [ "${1:-}" = --flavour ]; then
  [ $# -ge 2 ] || usage
  flavour=$2
  shift 2
fi
case ${1:--} in -*) usage ;; esac

if [ -n "$flavour" ]; then
  if [ "$(uname -s)" != Linux ] || ! is_root; then die "--flavour starts a private engine, which needs Linux and root"; fi
elif engine_answers; then
  run_on_own_engine "$@"
elif [ "$(uname -s)" = Linux ] && is_root; then
  say "no Docker engine answers${DOCKER_HOST:+ at $DOCKER_HOST}"
else
  explain_missing_engine
fi
exec "$here/dev/lib/with-private-engine.sh" "${flavour:-debian}" "$@"
