#!/usr/bin/env bash
# Usage: engine.sh start DIR [--flavour NAME] [--hide FOLDER]... [--group GROUP] [-- ENGINE_ARGUMENT...]
#        engine.sh stop DIR
#        engine.sh env DIR
#        engine.sh exec DIR COMMAND...
# Runs a private engine with no network and all its state under DIR. Needs Linux and root.
#   start       start it, or restart it with its images; with no options, it takes the last ones
#   stop        end it, its containers and whatever `exec` left running; DIR stays
#   env         print the line that points clients at it
#   exec        run a command in its network namespace
#   --flavour   debian (the default), containerd or podman
#   --hide      let the engine see FOLDER as empty, as an engine in a VM would
#   --group     let the members of GROUP (a name or a number) use the socket
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source-path=SCRIPTDIR source=dev/lib/common.sh
. "$here/dev/lib/common.sh"
# shellcheck source-path=SCRIPTDIR source=dev/lib/engine-options.sh
. "$here/dev/lib/engine-options.sh"
# shellcheck source-path=SCRIPTDIR source=dev/lib/engine-processes.sh
. "$here/dev/lib/engine-processes.sh"

START_SECONDS=60
MAX_SOCKET_BYTES=107

is_ready() { curl --silent --fail --max-time 2 --noproxy '*' --unix-socket "$socket" http://engine/_ping >/dev/null; }

claim_folder() {
  [ "$(printf %s "$socket" | wc -c)" -le $MAX_SOCKET_BYTES ] ||
    die "$socket is longer than the $MAX_SOCKET_BYTES bytes that a socket's path may have; choose a shorter DIR"
  if [ ! -e "$dir/private-engine" ] && [ -n "$(ls -A "$dir" 2>/dev/null)" ]; then
    die "$dir holds other files; choose a new or empty folder"
  fi
  mkdir -p "$dir"
  touch "$dir/private-engine"
}

lock_folder() {
  exec 7<"$dir/private-engine"
  flock 7
}

wait_until_ready() {
  local deadline=$((SECONDS + START_SECONDS))
  until is_ready; do
    if ! kill -0 "$1" 2>/dev/null || [ $SECONDS -ge $deadline ]; then
      tail -n 15 "$dir/engine.log" >&2
      die "the engine did not start; its log is $dir/engine.log"
    fi
    sleep 0.05
  done
}

abandon_start() {
  end_processes
  # The newest process may not have entered the namespace yet.
  if pgrep -P $$ | grep -qx "${!:-none}"; then kill -KILL $!; fi
}

start() {
  local previous=()
  if [ -f "$dir/options" ]; then mapfile -d '' previous <"$dir/options"; fi
  if [ $# = 0 ]; then set -- "${previous[@]}"; fi
  parse_options "$@"
  claim_folder
  lock_folder
  if [ "$*" = "${previous[*]}" ] && is_ready; then return; fi

  have curl || need_packages curl
  have pgrep || need_packages procps
  have ip || need_packages iproute2
  install_engine
  end_processes
  if [ -n "$group" ]; then chmod go+x "$dir"; fi

  trap abandon_start EXIT
  open_network
  spawn engine nsenter --target "$(live_pid keeper)" --net env "$(mark)" \
    unshare --mount --propagation slave "$here/dev/lib/serve.sh" "$dir" "$@"
  wait_until_ready $!
  chown ":${group:-0}" "$socket"
  chmod 660 "$socket"
  if [ $# -gt 0 ]; then printf '%s\0' "$@" >"$dir/options"; fi
  trap - EXIT
}

[ $# -ge 2 ] || usage
[ "$(uname -s)" = Linux ] || die "a private engine needs Linux"
action=$1
dir=$(realpath -m -- "$2")
socket="$dir/docker.sock"
shift 2

case "$action:$#" in
  start:* | stop:0 | env:0 | exec:[1-9]*) ;;
  *) usage ;;
esac
[ "$action" = start ] || [ -e "$dir/private-engine" ] || die "$dir is not the folder of a private engine"
[ "$action" = env ] || is_root || die "'$action' needs root"

case $action in
  start) start "$@" ;;
  stop)
    lock_folder
    end_processes
    ;;
  env) printf 'export DOCKER_HOST=%q\n' "unix://$socket" ;;
  exec)
    keeper=$(live_pid keeper) || die "the engine in $dir is stopped"
    exec nsenter --target "$keeper" --net -- "$@"
    ;;
esac
