#!/usr/bin/env bash
# The node's network plugin. It stands in for one that enforces network policies, and knows only those that allow
# nothing. A pod that such a policy selects gets an address from the range that the firewall of init.sh closes.
set -euo pipefail
state=$CNI_PATH/../..

get() { curl --silent --show-error --fail --cacert "$state/server.crt" --header "@$state/admin.header" "https://127.0.0.1/$1"; }

is_closed() {
  local namespace name pod policies
  [[ $CNI_ARGS =~ K8S_POD_NAMESPACE=([^;]*) ]] && namespace=${BASH_REMATCH[1]}
  [[ $CNI_ARGS =~ K8S_POD_NAME=([^;]*) ]] && name=${BASH_REMATCH[1]}
  # Here a policy is accepted and does nothing, as under many real plugins.
  [[ $namespace != *-open ]] || return 1
  pod=$(get "api/v1/namespaces/$namespace/pods/$name") || exit
  policies=$(get "apis/networking.k8s.io/v1/namespaces/$namespace/networkpolicies") || exit
  jq --exit-status --slurp '(.[0].metadata.labels // {}) as $labels
    | [.[1].items[].spec | select($labels + .podSelector.matchLabels == $labels and any(.policyTypes[]; . == "Egress"))]
    | length > 0 and all(.egress == null)' <<<"$pod$policies" >/dev/null
}

if [ "$CNI_COMMAND" = ADD ] && is_closed; then subnet=10.244.0.0/17; else subnet=10.244.128.0/17; fi
sed "s|SUBNET|$subnet|" | "$CNI_PATH/ptp"
