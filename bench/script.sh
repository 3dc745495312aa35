#!/bin/sh
# Usage: script.sh SOURCE IMAGE WORKSPACE RUNS TESTS
# The shell script that dogfood replaces: build, read the label, copy, run hardened, run the tests.
set -eu
source=$1 image=$2 fixture=$3 tests=$5
label=org.opencontainers.image.revision
revision=$(git -C "$source" describe --always --dirty --abbrev=40)
DOCKER_BUILDKIT=1 "$DOCKER" build --quiet --label "$label=$revision" --tag "$image" "$source" >/dev/null
[ "$("$DOCKER" image inspect --format "{{index .Config.Labels \"$label\"}}" "$image")" = "$revision" ]
run=$(mktemp -d "$4/XXXXXXXX")
cp -a "$fixture" "$run/workspace"
hardened() {
  "$DOCKER" run --rm --init --cap-drop ALL --security-opt no-new-privileges --pids-limit 512 --memory 4g \
    --read-only --tmpfs /tmp:exec --network none --user "$(id -u):$(id -g)" \
    --volume "$run/workspace:/workspace" --workdir /workspace "$image" "$@"
}
hardened cp -r /fix/. . >"$run/subject.log" 2>&1
hardened sh -c "$tests" >"$run/tests.log" 2>&1
