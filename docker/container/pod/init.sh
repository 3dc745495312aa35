# shellcheck shell=sh
# The first process of a pod's sandbox, run by the shell that the helper brought. It uses builtins alone.
# The helper sends the number of an order, again and again until it is answered. A new number kills every other process.
# The latest one is answered with how many processes the memory limit has killed so far.
# This ends, and the container with it, when the helper does. The kubelet would keep whatever it printed.
exec <"${0%/*}/orders" 3>"${0%/*}/answers" >/dev/null 2>&1
latest=0 killed=0

# Only while a shell waits for a child does it reap orphans, so a child does the reading. Others may kill that child.
await_order() (
  while read -r order; do
    [ "$order" != $((latest + 1)) ] || exit 0
    [ "$order" != $latest ] || echo "$latest $killed" >&3
  done
  exit 1
)

while :; do
  # Under `command`, a fork that fails does not end this shell. The dead then hold all pids, and `jobs` reaps them.
  command eval await_order
  case $? in
    0) ;;
    1) exit ;;
    *) jobs; continue ;;
  esac
  kill -9 -1
  latest=$((latest + 1))
  for file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
    [ -r $file ] || continue
    while read -r key count; do [ "$key" != oom_kill ] || killed=$count; done <$file
  done
done
