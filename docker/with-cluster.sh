#!/usr/bin/env bash
# Usage: with-cluster.sh COMMAND...
# Runs COMMAND with a private cluster, and exits as COMMAND does. It takes the one that `cluster.sh env` named.
# If there is none, it starts one for the current engine, and removes that afterwards. Needs Linux and root.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source-path=SCRIPTDIR source=dev/lib/common.sh
. "$here/dev/lib/common.sh"

case ${1:--} in -*) usage ;; esac
if [ -n "${DOGFOOD_TEST_CLUSTER:-}" ]; then exec "$@"; fi

dir=$(mktemp -d /var/tmp/dogfood-cluster.XXXXXX)
# The janitor acts when its input closes, which even SIGKILL brings about.
# shellcheck disable=SC2016  # Expanded by the janitor.
exec 9> >(exec setsid bash -c 'read -r
  if [ -e "$2/private-cluster" ]; then "$1" stop "$2" || exit; fi
  rm -rf --one-file-system "$2"' janitor "$here/cluster.sh" "$dir" >&2)
janitor=$!
trap 'exec 9>&-; wait $janitor || say "could not remove the cluster in $dir"' EXIT

say "starting a private cluster in $dir"
"$here/cluster.sh" start "$dir" </dev/null 9>&-
eval "$("$here/cluster.sh" env "$dir")"
"$@" 9>&-
