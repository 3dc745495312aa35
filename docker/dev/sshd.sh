#!/usr/bin/env bash
# Usage: sshd.sh ENGINE_DIR
# Starts an ssh server in the network namespace of a private engine, where nothing else can reach it.
# It lets root in with a new key, and ends with the engine. ENGINE_DIR/ssh/bin/ssh is a client that has that key.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source-path=SCRIPTDIR source=lib/common.sh
. "$here/lib/common.sh"

write_configs() {
  ssh-keygen -q -t ed25519 -N '' -f host
  ssh-keygen -q -t ed25519 -N '' -f client
  echo "engine $(cat host.pub)" >known_hosts
  printf '%s\n' 'root:*:0:0::/:/bin/sh' 'sshd:*:65534:65534::/:/bin/false' >passwd
  printf '%s\n' "HostKey $PWD/host" "AuthorizedKeysFile $PWD/client.pub" "PidFile $PWD/pid" 'StrictModes no' \
    'PasswordAuthentication no' "SetEnv PATH=$(dirname "$(command -v docker)") DOCKER_HOST=unix://$dir/docker.sock" >sshd_config
  printf '%s\n' "IdentityFile $PWD/client" 'IdentityAgent none' "UserKnownHostsFile $PWD/known_hosts" \
    'HostKeyAlias engine' 'KexAlgorithms curve25519-sha256' >ssh_config
  printf '#!/bin/sh\nexec %q -F %q "$@"\n' "$(command -v ssh)" "$PWD/ssh_config" >bin/ssh
  chmod +x bin/ssh
}

[ $# = 1 ] || usage
dir=$(realpath -- "$1")
"$here/../engine.sh" exec "$dir" true
have ssh || need_packages openssh-client
cached sshd unpack_packages openssh-server libwrap0 libnsl2
rm -rf "${dir:?}/ssh"
mkdir -p "$dir/ssh/bin" /run/sshd
cd "$dir/ssh"
write_configs
# It needs an account of its own, which only it gets to see.
# shellcheck disable=SC2016  # Expanded by the inner shell.
"$here/../engine.sh" exec "$dir" unshare --mount sh -c 'mount --bind passwd /etc/passwd &&
  LD_LIBRARY_PATH=$(echo "$1"/usr/lib/*-linux-*) exec "$1/usr/sbin/sshd" -f "$PWD/sshd_config" -E "$PWD/log"' \
  sh "$CACHE_DIR/sshd" || die "sshd did not start: $(cat log)"
until [ -s pid ]; do
  if grep -q 'Cannot bind' log; then die "sshd did not start: $(cat log)"; fi
  sleep 0.02
done
