#!/usr/bin/env bash
# Usage: image.sh base|runners|rust
# Makes sure that an image is on the current engine, and made from today's recipe.
#   base      dogfood-base:local: Debian with python3, git, bubblewrap, ripgrep, procps, curl, node and npm
#   runners   dogfood-runners:local: base plus pytest, go, vitest, jest and mocha
#   rust      dogfood-rust:local: cargo, with BusyBox as its shell
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source-path=SCRIPTDIR
. "$here/dev/lib/common.sh"

BASE=dogfood-base:local
RUNNERS=dogfood-runners:local
RUST=dogfood-rust:local
LABEL=dogfood.recipe

is_current() {
  [ "$(docker image inspect --format "{{index .Config.Labels \"$LABEL\"}}" "$1" 2>/dev/null)" = "$2" ]
}

# engine.sh leaves this mark beside its socket. Such an engine has no network, so a pull is not worth waiting for.
engine_is_private() {
  local socket=${DOCKER_HOST:-}
  [ -n "$socket" ] && [ -e "$(dirname "${socket#unix://}")/private-engine" ]
}

# build_online IMAGE RECIPE DOCKERFILE: fails where the offline way should be tried instead.
build_online() {
  if engine_is_private; then return 1; fi
  say "building $1"
  if docker build --label "$LABEL=$2" --tag "$1" --file "$3" "$(dirname "$3")" >&2; then return 0; fi
  have apt-get || die "could not build $1; check that the engine can pull images and reach the network"
  say "that failed; making $1 from packages fetched by this host instead"
  return 1
}

# import_image IMAGE RECIPE CACHED_TARBALL SHELL
import_image() {
  say "importing $1"
  docker import --change "LABEL $LABEL=$2" --change "CMD [\"$4\"]" --change 'ENV LANG=C.UTF-8' \
    --change 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' \
    "$CACHE_DIR/$3" "$1" >/dev/null
}

ensure_base() {
  local recipe tarball
  recipe=$(cat "$here/dev/base.Dockerfile" "$here/dev/lib/bootstrap-base.sh" | digest)
  if is_current "$BASE" "$recipe" || build_online "$BASE" "$recipe" "$here/dev/base.Dockerfile"; then return; fi

  tarball="base-$recipe-node-$(node --version).tar"
  cached "$tarball" "$here/dev/lib/bootstrap-base.sh"
  import_image "$BASE" "$recipe" "$tarball" bash
}

ensure_rust() {
  local recipe
  recipe=$(cat "$here/dev/rust.Dockerfile" "$here/dev/lib/bootstrap-rust.sh" | digest)
  if is_current "$RUST" "$recipe" || build_online "$RUST" "$recipe" "$here/dev/rust.Dockerfile"; then return; fi

  cached "rust-$recipe.tar" "$here/dev/lib/bootstrap-rust.sh"
  import_image "$RUST" "$recipe" "rust-$recipe.tar" sh
}

ensure_runners() {
  local packages recipe log
  packages=$(cat "$here"/dev/runners/{Dockerfile,offline.Dockerfile,package-lock.json} "$here/dev/lib/bootstrap-runners.sh" | digest)
  recipe="$packages-on-$(docker image inspect --format '{{.Id}}' "$BASE" | digest)"
  if is_current "$RUNNERS" "$recipe" || build_online "$RUNNERS" "$recipe" "$here/dev/runners/Dockerfile"; then return; fi

  cached "runners-$packages" "$here/dev/lib/bootstrap-runners.sh"
  say "building $RUNNERS"
  log=$(docker build --force-rm --label "$LABEL=$recipe" --tag "$RUNNERS" "$CACHE_DIR/runners-$packages" 2>&1) ||
    die "could not build $RUNNERS:"$'\n'"$log"
}

case "$*" in base | runners | rust) ;; *) usage ;; esac
engine_answers || die "no Docker engine answers. Start one, or run this through $here/with-engine.sh"
case $1 in
  base) ensure_base ;;
  runners) ensure_base; ensure_runners ;;
  rust) ensure_rust ;;
esac
