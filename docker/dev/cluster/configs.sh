# shellcheck shell=bash disable=SC2154  # $dir and $here come from cluster.sh.
# Writes the keys and config files of the private cluster in $dir.

# Prints a port that nothing listens on, for the host or the engine. The kernel hands out none of this range by itself.
free_port() {
  local port
  while port=$(shuf -i "$1" -n 1); do
    [ -n "$(ss -Hltn "sport = $port")$(in_engine_network ss -Hltn "sport = $port")" ] || break
  done
  echo "$port"
}

# kubeconfig PORT TOKEN
kubeconfig() {
  cat <<CONFIG
apiVersion: v1
kind: Config
current-context: private
contexts: [{ name: private, context: { cluster: private, user: private, namespace: dogfood } }]
clusters: [{ name: private, cluster: { server: "https://127.0.0.1:$1", certificate-authority: "$dir/state/server.crt" } }]
users: [{ name: private, user: { token: "$2" } }]
CONFIG
}

write_access() {
  local admin developer
  admin=$(openssl rand -hex 16) developer=$(openssl rand -hex 16)
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 365 -subj /CN=private \
    -addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.crt 2>/dev/null
  openssl ecparam -name prime256v1 -genkey -noout -out accounts.key
  printf '%s\n' "$admin,admin,admin,system:masters" "$developer,developer,developer" >tokens.csv
  echo "Authorization: Bearer $admin" >admin.header
  kubeconfig 443 "$admin" >node.kubeconfig
  kubeconfig "$API_PORT" "$developer" >../kubeconfig
  cat >audit.yaml <<CONFIG
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{ level: Request, users: [developer] }]
CONFIG
}

write_registries() {
  local name
  for name in registry login-registry; do
    cat >$name.yaml <<CONFIG
version: 0.1
log: { level: error, accesslog: { disabled: true } }
http: { net: unix, addr: /run/$name.sock }
storage: { filesystem: { rootdirectory: "$PWD/$name" } }
CONFIG
  done
  echo "auth: { htpasswd: { realm: private, path: \"$PWD/htpasswd\" } }" >>login-registry.yaml
  # shellcheck disable=SC2016  # A hash of the password `made-up:password?>`.
  echo 'someone:$2b$04$abcdefghijklmnopqrstuumn3svrqm/LDC7RD7QZKXUCMmortBQGu' >htpasswd
}

write_containerd() {
  mkdir -p cni/bin
  ln -s "$PROGRAMS"/lib/cni/{loopback,ptp,host-local} cni/bin
  cp "$here/dev/cluster/cni.sh" cni/bin/stand-in
  cat >cni/pods.conflist <<CONFIG
{ "cniVersion": "1.0.0", "name": "pods", "plugins": [{
  "type": "stand-in", "ipam": { "type": "host-local", "subnet": "SUBNET", "routes": [{ "dst": "0.0.0.0/0" }] }
}] }
CONFIG
  cat >containerd.toml <<CONFIG
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost:$REGISTRY_PORT/pause:latest"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = "$PWD/cni/bin", conf_dir = "$PWD/cni" }
CONFIG
}

write_kubelet() {
  cat >kubelet.yaml <<CONFIG
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
# Only the API server and pods of this cluster can reach the node.
authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }
podPidsLimit: 512
maxPods: 250
resolvConf: ""
# The rest keeps the kubelet from changing the host, or from taking the host's disk for its own.
protectKernelDefaults: true
cgroupRoot: /$(cgroup_name)
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
volumePluginDir: /var/lib/volume-plugins
imageGCHighThresholdPercent: 100
evictionHard: { nodefs.available: 100Mi }
CONFIG
}

write_configs() {
  API_PORT=$(free_port 20000-23999) REGISTRY_PORT=$(free_port 24000-27999) LOGIN_REGISTRY_PORT=$(free_port 28000-31999)
  (
    cd "$dir/state" || exit
    declare -p API_PORT REGISTRY_PORT LOGIN_REGISTRY_PORT >ports
    printf 'export %s=%q\n' KUBECONFIG "$dir/kubeconfig" DOGFOOD_TEST_CLUSTER "$dir" \
      DOGFOOD_TEST_REGISTRY "localhost:$REGISTRY_PORT/dogfood" \
      DOGFOOD_TEST_LOGIN_REGISTRY "localhost:$LOGIN_REGISTRY_PORT/dogfood" >exports
    write_access
    write_registries
    write_containerd
    write_kubelet
  )
}
