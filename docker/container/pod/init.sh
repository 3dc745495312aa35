# shellcheck shell=sh
# The first process of a pod's sandbox, run by the shell that the helper brought. It uses builtins alone.
# For each line from the helper it kills every other process. Then, and once at its start, it answers with how many the
# memory limit has killed so far. It ends, and the container with it, when the helper does.
# The kubelet would keep whatever it printed.
exec <"${0%/*}/orders" 3>"${0%/*}/answers" >/dev/null 2>&1

# Only while a shell waits for a child does it reap orphans, so a child does the reading. Others may kill that child.
answer_and_read() ([ -z "$killed" ] || echo "$killed" >&3; read -r _)

killed=0
while :; do
  # Under `command`, a fork that fails does not end this shell. The dead then hold all pids, and `jobs` reaps them.
  command eval answer_and_read
  case $? in
    0) ;;
    1) exit ;;
    2) jobs; continue ;;
    *) killed=; continue ;;
  esac
  kill -9 -1
  killed=0
  for file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
    [ -r $file ] || continue
    while read -r key count; do [ "$key" != oom_kill ] || killed=$count; done <$file
  done
done
