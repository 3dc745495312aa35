# shellcheck shell=sh
# The first process of a pod's sandbox, run by the shell that the helper brought. It uses builtins alone.
# For each line from the helper it kills every other process, and answers how many the memory limit has killed so far.
# It ends, and the container with it, when the helper does. The kubelet would keep whatever it printed.
exec <"${0%/*}/orders" 3>"${0%/*}/answers" >/dev/null 2>&1

# Only while a shell waits for a child does it reap orphans, so a child does the reading.
while (read -r _); status=$?; [ $status != 1 ]; do
  [ $status = 0 ] || continue
  kill -9 -1
  killed=0
  for file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
    [ -r $file ] || continue
    while read -r key count; do [ "$key" != oom_kill ] || killed=$count; done <$file
  done
  echo "$killed" >&3
done
