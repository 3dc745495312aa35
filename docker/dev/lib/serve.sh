#!/usr/bin/env bash
# Usage: serve.sh DIR [OPTION...]
# Becomes the engine. engine.sh runs this inside the new namespaces; it is not for use by hand.
set -euo pipefail
here=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source-path=SCRIPTDIR source=common.sh
. "$here/lib/common.sh"
# shellcheck source-path=SCRIPTDIR source=engine-options.sh
. "$here/lib/engine-options.sh"

# redirect PATH FOLDER: keeps what the engine writes to a fixed system path in DIR/FOLDER.
redirect() {
  mkdir -p "$1" "$dir/$2"
  mount --bind "$dir/$2" "$1"
}

hide_folders() {
  local folder
  for folder in "${hidden[@]}"; do mount -t tmpfs hidden "$folder"; done
}

# The exec root is reached through /run because the sockets in it would make a long DIR overflow.
exec_dockerd() {
  exec dockerd --data-root "$dir/data" --exec-root /run/docker --pidfile /run/docker/docker.pid \
    --exec-opt native.cgroupdriver=cgroupfs --host "unix://$dir/docker.sock" "$@" "${engine_arguments[@]}"
}

redirect_dockerd() {
  redirect /etc/docker etc
  redirect /run/docker run/docker
  # This also keeps dockerd from adopting a containerd that runs on the host.
  redirect /run/containerd run/containerd
}

# Outside engine.sh, the mounts would land on the host.
[ "${DOGFOOD_ENGINE_DIR:-}" = "${1:-none}" ] || usage
dir=$1
shift
parse_options "$@"
PATH=$PATH:/usr/sbin:/sbin
serve
