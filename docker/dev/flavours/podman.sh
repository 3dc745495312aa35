# shellcheck shell=bash disable=SC2154  # $dir and $engine_arguments come from lib/serve.sh.
# Podman 5 from conda-forge, run as root and serving Docker's API.

PODMAN=podman-5

fetch_podman() {
  have micromamba || die "the podman flavour needs micromamba on PATH"
  say "fetching Podman from conda-forge (once; it is cached)"
  micromamba create --quiet --yes --override-channels --channel conda-forge \
    --prefix "$1" --relocate-prefix "$CACHE_DIR/$PODMAN" 'podman=5'
}

install_engine() {
  need_packages catatonit iptables
  cached "$PODMAN" fetch_podman
}

write_podman_config() {
  local prefix=$1
  cp "$prefix/etc/containers/policy.json" /etc/containers/
  # Docker, too, needs no TLS for a registry on this address.
  printf '%s\n' '[[registry]]' 'location = "localhost"' 'insecure = true' >/etc/containers/registries.conf
  # Podman's default limits are higher than a host without CAP_SYS_RESOURCE can grant.
  cat >/etc/containers/containers.conf <<CONFIG
[containers]
default_ulimits = ["nofile=$(ulimit -Hn):$(ulimit -Hn)", "nproc=$(ulimit -Hu | sed s/unlimited/-1/)"]
seccomp_profile = "$prefix/share/containers/seccomp.json"

[network]
network_backend = "netavark"
firewall_driver = "iptables"
network_config_dir = "/etc/containers/networks"

[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
runtime = "runc"
helper_binaries_dir = ["$prefix/lib/podman", "$prefix/libexec/podman", "/usr/bin"]
CONFIG
}

serve() {
  local prefix="$CACHE_DIR/$PODMAN"
  redirect /etc/containers etc
  redirect /var/lib/containers data
  redirect /run/containers run/containers
  redirect /run/libpod run/libpod
  redirect /run/runc run/runc
  write_podman_config "$prefix"
  hide_folders
  mkdir -p "$dir/run/tmp"
  TMPDIR="$dir/run/tmp" CONTAINERS_CONF=/etc/containers/containers.conf PATH="$prefix/bin:$PATH" \
    exec podman "${engine_arguments[@]}" system service --time 0 "unix://$dir/docker.sock"
}
