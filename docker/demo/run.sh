#!/usr/bin/env bash
# Usage: run.sh [FLAG...]
# Builds the demo's agent and runs it on fixtures/taskqueue. A scripted model replays a fix, so it needs no key.
# The flags go to `dogfood run`.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
# shellcheck source-path=SCRIPTDIR source=../dev/lib/common.sh
. "$here/../dev/lib/common.sh"

demo() {
  node "$root/dist/dogfood.cjs" run --source "$here" --fixture "$root/fixtures/taskqueue" \
    --runs-dir "$root/.dogfood/runs" "$@"
}

log=$(mktemp)
trap 'rm -f "$log"' EXIT

say "a scripted model replays a fix; the agent, the sandbox and the tests are real"
status=0
# Only stderr goes through tee, which ignores Ctrl-C so that the launcher can finish its report.
{ demo --nested "$@" 2>&1 >&3 | tee -i "$log" >&2; } 3>&1 || status=$?
if [ "$status" = 0 ] || ! grep -q 'a sandbox cannot be nested here' "$log"; then exit "$status"; fi

say "this host refuses --nested, so the agent's tools run without Bubblewrap, in the same hardened container"
demo "$@"
