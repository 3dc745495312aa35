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
  NODE_OPTIONS=--test-reporter=tap "$real" --version >/dev/null 2>&1 || return
  # Node wants a destination for every reporter, once there are two.
  stdout=--test-reporter-destination=stdout
  case "$NODE_OPTIONS $*" in
    *--test-reporter-destination*) theirs= ;;
    *--test-reporter*) theirs=$stdout ;;
    *) theirs="--test-reporter=spec $stdout" ;;
  esac
  NODE_OPTIONS="--test-reporter=\"$kit/node/node-test.mjs\" $stdout $theirs $NODE_OPTIONS"
  unset DOGFOOD_KIT
}

# Keeps the JSON for us, and prints the text inside it.
go_test() {
  unset DOGFOOD_KIT
  { "$real" test -json "$@"; echo $? >"$kit/go-exit-$$"; } | tee -a "$kit/go-events" |
    sed -e '/^{"/!b' -e '/"Output":"/!d' -e 's/.*"Output":"//; s/\(\\n\)\{0,1\}"}$//; s/\\t/	/g; s/\\"/"/g'
  read -r code <"$kit/go-exit-$$"
  exit "${code:-1}"
}

case $name in
  node) hook_node "$@" ;;
  go) if [ "$1" = test ]; then shift && go_test "$@"; fi ;;
  *) case $PYTHONPATH in "$kit/python"*) ;; *) export PYTHONPATH="$kit/python${PYTHONPATH:+:$PYTHONPATH}" ;; esac ;;
esac
exec "$real" "$@"
