#!/usr/bin/env bash
# Usage: test.sh [VITEST_ARGS...]
# Runs the tests on the current engine, once it has the image with the test runners.
set -euo pipefail
cd "$(dirname "$0")/.."
docker/image.sh runners
exec npx vitest run "$@"
