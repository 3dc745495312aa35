# shellcheck shell=bash
# The host's own dockerd: Docker 20.10 on Debian 12.

install_engine() {
  # Installing docker.io beside another vendor's engine would remove that one.
  PATH=$PATH:/usr/sbin have dockerd || need_packages docker.io iptables
}

serve() {
  redirect_dockerd
  hide_folders
  exec_dockerd
}
