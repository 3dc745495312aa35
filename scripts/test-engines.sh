#!/usr/bin/env bash
# Usage: test-engines.sh [debian|containerd|podman]...
# Runs the contract, image, limit, fault and remote tests, the slow ones included, on a private engine of each flavour.
# Needs Linux and root.
set -euo pipefail
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- debian containerd podman

failed=()
for flavour in "$@"; do
  DOGFOOD_TEST_FLAVOUR=$flavour DOGFOOD_TEST_SLOW=1 docker/with-engine.sh --flavour "$flavour" \
    npx vitest run test/engine/{contract,image,limits,faults,remote}/ test/engine/blame/containers || failed+=("$flavour")
done
if [ ${#failed[@]} -gt 0 ]; then
  echo "failed on: ${failed[*]}" >&2
  exit 1
fi
echo "passed on: $*"
