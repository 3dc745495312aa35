# shellcheck shell=bash
# Docker 26 from Debian 13, with the containerd image store.

TRIXIE=docker-trixie

bootstrap_trixie() {
  need_packages mmdebstrap debian-archive-keyring
  say "fetching Docker from Debian 13 (once; it is cached)"
  mmdebstrap --quiet --variant=apt --format=directory --include=docker.io,iptables,iproute2 trixie "$1"
}

install_engine() {
  [ -L /lib ] || die "the containerd flavour needs a host where /lib is a link into /usr"
  cached "$TRIXIE" bootstrap_trixie
}

serve() {
  redirect_dockerd
  echo '{"features":{"containerd-snapshotter":true}}' >/etc/docker/daemon.json
  hide_folders
  # Only the programs are swapped, so any host folder outside /usr can still be bind-mounted.
  mount --bind -o ro "$CACHE_DIR/$TRIXIE/etc/alternatives" /etc/alternatives
  mount --bind -o ro "$CACHE_DIR/$TRIXIE/usr" /usr
  hash -r
  exec_dockerd
}
