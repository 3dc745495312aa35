#!/bin/sh
# Stands in front of python, pytest, node or go. It puts back a hook that the command dropped, as
# `PYTHONPATH=src pytest` does, and gives the two runners that take no hook their flags.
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

case $name in
  node) hook_node "$@" ;;
  go) case "$DOGFOOD_REPORT:$1:$2:$3" in :test:* | :-C=*:test:* | :-C:*:test) go_test "$@" ;; esac ;;
  *) case $PYTHONPATH in "$kit/python"*) ;; *) export PYTHONPATH="$kit/python${PYTHONPATH:+:$PYTHONPATH}" ;; esac ;;
esac
exec "$real" "$@"
