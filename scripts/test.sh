#!/usr/bin/env bash
# Usage: test.sh [VITEST_ARGS...]
# Runs the tests on the current engine, once it has the images with the test runners.
set -euo pipefail
cd "$(dirname "$0")/.."
docker/image.sh rust &
docker/image.sh runners
wait $!
exec npx vitest run "$@"
