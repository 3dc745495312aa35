# shellcheck shell=bash disable=SC2154  # $dir comes from engine.sh.
# The processes of the private engine in $dir.
# An idle "keeper" holds its network namespace. So even after the engine itself was killed, what it left
# behind can be told from every other process on the host.

# A process gets this mark only once it is inside the namespace, so the host's is never taken for the engine's.
mark() { echo "DOGFOOD_ENGINE_DIR=$dir"; }

# spawn NAME COMMAND...: starts COMMAND detached from the caller, and writes NAME.pid.
spawn() {
  local name=$1
  shift
  (
    # An inherited descriptor would keep the caller's locks and pipes open for as long as the engine lives.
    for descriptor in /proc/self/fd/*; do
      descriptor=${descriptor##*/}
      if [ "$descriptor" -gt 2 ]; then exec {descriptor}>&-; fi
    done
    cd /
    exec setsid "$@"
  ) </dev/null >>"$dir/engine.log" 2>&1 &
  disown
  echo $! >"$dir/$name.pid"
}

# Prints the id in NAME.pid, unless that process has ended or its id was given to another.
live_pid() {
  local pid
  pid=$(cat "$dir/$1.pid" 2>/dev/null) &&
    grep -qszxF "$(mark)" "/proc/$pid/environ" &&
    echo "$pid"
}

open_network() {
  spawn keeper unshare --net env "$(mark)" sleep infinity
  until live_pid keeper >/dev/null; do
    kill -0 $! 2>/dev/null || die "cannot make a network namespace here: $(tail -n 1 "$dir/engine.log")"
    sleep 0.01
  done
  nsenter --target $! --net ip link set lo up
}

# Prints the processes in a network namespace, and their descendants, which include the containers.
processes_in() {
  local pids
  pids=$(find /proc/[0-9]*/ns/net -lname "${1//[/\\[}" 2>/dev/null | cut -d/ -f3) || true
  while [ -n "$pids" ]; do
    echo "$pids"
    pids=$(pgrep -P "${pids//$'\n'/,}") || true
  done
}

# A zombie has no network namespace, so it counts as ended.
is_running() { [ -e "/proc/$1/ns/net" ]; }

# await_exit SECONDS PID...
await_exit() {
  local pid deadline=$((SECONDS + $1))
  for pid in "${@:2}"; do
    while is_running "$pid"; do
      [ $SECONDS -lt $deadline ] || return 1
      sleep 0.02
    done
  done
}

# The engine would give each container ten seconds to stop.
kill_containers() {
  local pid
  for pid in $(processes_in "$1"); do
    [ "/proc/$pid/ns/pid" -ef /proc/self/ns/pid ] || kill -KILL "$pid" 2>/dev/null || true
  done
}

end_processes() {
  local anchor network engine leftovers
  if anchor=$(live_pid keeper || live_pid engine); then
    network=$(readlink "/proc/$anchor/ns/net")
    if [ "$network" = "$(readlink /proc/self/ns/net)" ]; then
      die "the engine in $dir cannot be stopped from inside its own network namespace"
    fi
    # Holding the namespace open keeps its number from going to another while we look for its members.
    exec 6<"/proc/$anchor/ns/net"
    kill_containers "$network"
    if engine=$(live_pid engine) && kill -TERM "$engine"; then
      await_exit 20 "$engine" || say "the engine ignored SIGTERM; killing it"
    fi
    while mapfile -t leftovers < <(processes_in "$network") && [ ${#leftovers[@]} -gt 0 ]; do
      kill -KILL "${leftovers[@]}" 2>/dev/null || true
      await_exit 10 "${leftovers[@]}" || die "some of these processes do not end: ${leftovers[*]}"
    done
    exec 6<&-
  fi
  rm -rf --one-file-system "$dir"/{engine.pid,keeper.pid,docker.sock,run}
}
