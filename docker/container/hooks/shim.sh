#!/bin/sh
# Stands in front of python, pytest, node, go or cargo. It puts back a hook that the command dropped, as
# `PYTHONPATH=src pytest` does, and gives the runners that take no hook their flags.
name=${0##*/}
real=$(PATH=${PATH##*"${0%/*}":} && command -v "$name") || exit 127
kit=$DOGFOOD_KIT
[ -n "$kit" ] || exec "$real" "$@"

hook_node() {
  case $NODE_OPTIONS in
    *"$kit/node/preload.cjs"*) ;;
    *) export NODE_OPTIONS="--require \"$kit/node/preload.cjs\" $NODE_OPTIONS" ;;
  esac
  case " $* " in *" --test "*) ;; *) return ;; esac
  version=$(NODE_OPTIONS=--test-reporter=tap "$real" --version 2>/dev/null) || return
  case $version in v1?.* | v2[012].*) usual=tap ;; *) usual=spec ;; esac
  # Node wants a destination for every reporter, once there are two.
  stdout=--test-reporter-destination=stdout
  case "$NODE_OPTIONS $*" in
    *--test-reporter-destination*) theirs= ;;
    *--test-reporter*) theirs=$stdout ;;
    *) theirs="--test-reporter=$usual $stdout" ;;
  esac
  NODE_OPTIONS="--test-reporter=\"$kit/node/node-test.mjs\" $stdout $theirs $NODE_OPTIONS"
  unset DOGFOOD_KIT
}

# In a pipeline, a plain shell forgets every exit code but the last.
run_real() {
  "$real" "$@"
  echo $? >"$kit/exit-$$"
}

exit_as_real() {
  read -r code <"$kit/exit-$$"
  exit "${code:-1}"
}

go_text() {
  sed -e '/^{"/!b' -e '/"Output":"/!d' -e 's/.*"Output":"//; s/\(","[A-Za-z]*":"[^"]*\)*"}$//' \
    -e 's/\\n$//; s/\\t/	/g; s/\\"/"/g; s/\\u003c/</g; s/\\u003e/>/g; s/\\u0026/\&/g'
}

# Keeps the JSON for us, and prints the text inside it, unless the command asked for JSON too.
go_test() {
  unset DOGFOOD_KIT
  case " $* " in *" -json "*) show='cat' ;; *) show=go_text ;; esac
  # -C must be the first flag, so ours follows it.
  case "$1 $2" in
    "-C "*) folder=$2 && shift 3 && set -- -C "$folder" test -json "$@" ;;
    "test -C") folder=$3 && shift 3 && set -- test -C "$folder" -json "$@" ;;
    -C=* | "test -C="*) first=$1 second=$2 && shift 2 && set -- "$first" "$second" -json "$@" ;;
    *) shift && set -- test -json "$@" ;;
  esac
  { run_real "$@" 2>&1 >&3 3>&- | tee -a "$kit/go-errors" >&2; } 3>&1 | tee -a "$kit/go-events" | "$show"
  exit_as_real
}

# Its two streams are merged, since only their order says which program a test is from.
cargo_test() {
  unset DOGFOOD_KIT CARGO_TERM_QUIET
  # A quiet run names no test, and one that stops at the first failing program leaves the others unknown.
  added=--no-fail-fast
  for argument; do
    shift
    case $argument in
      -q | --quiet | --format=terse | --no-fail-fast) ;;
      test | t) set -- "$@" "$argument" ${added:+"$added"} && added= ;;
      *) set -- "$@" "$argument" ;;
    esac
  done
  echo 'dogfood: cargo test' >>"$kit/cargo-output"
  run_real "$@" 2>&1 | tee -a "$kit/cargo-output"
  exit_as_real
}

hook_cargo() {
  [ -z "$DOGFOOD_REPORT" ] || return
  for argument; do
    case $argument in test | t) cargo_test "$@" ;; [-+]*) ;; *) return ;; esac
  done
}

case $name in
  cargo) hook_cargo "$@" ;;
  node) hook_node "$@" ;;
  go) case "$DOGFOOD_REPORT:$1:$2:$3" in :test:* | :-C=*:test:* | :-C:*:test) go_test "$@" ;; esac ;;
  *) case $PYTHONPATH in "$kit/python"*) ;; *) export PYTHONPATH="$kit/python${PYTHONPATH:+:$PYTHONPATH}" ;; esac ;;
esac
exec "$real" "$@"
