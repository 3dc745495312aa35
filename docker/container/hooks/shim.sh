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

go_text() {
  sed -e '/^{"/!b' -e '/"Output":"/!d' -e 's/.*"Output":"//; s/\(","[A-Za-z]*":"[^"]*\)*"}$//' \
    -e 's/\\n$//; s/\\t/	/g; s/\\"/"/g; s/\\u003c/</g; s/\\u003e/>/g; s/\\u0026/\&/g'
}

# Keeps the JSON for us, and prints the text inside it, unless the command asked for JSON too.
go_test() {
  unset DOGFOOD_KIT
  case " $* " in *" -json "*) show='cat' ;; *) show=go_text ;; esac
  { "$real" test -json "$@"; echo $? >"$kit/go-exit-$$"; } | tee -a "$kit/go-events" | "$show"
  read -r code <"$kit/go-exit-$$"
  exit "${code:-1}"
}

case $name in
  node) hook_node "$@" ;;
  go) if [ "$1" = test ] && [ -z "$DOGFOOD_REPORT" ]; then shift && go_test "$@"; fi ;;
  *) case $PYTHONPATH in "$kit/python"*) ;; *) export PYTHONPATH="$kit/python${PYTHONPATH:+:$PYTHONPATH}" ;; esac ;;
esac
exec "$real" "$@"
