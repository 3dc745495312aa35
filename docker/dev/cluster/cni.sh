#!/usr/bin/env bash
# The node's network plugin. It stands in for one that enforces network policies: a pod gets its address either from a
# range that the firewall of init.sh closes, or from one that is open.
set -euo pipefail

[[ ${CNI_ARGS:-} =~ K8S_POD_NAMESPACE=([^;]*) ]] || true
namespace=${BASH_REMATCH[1]:-}

# In a namespace whose name ends in -open, a policy is accepted and does nothing, as under many real plugins.
is_closed() { [[ $namespace != *-open ]]; }

if is_closed; then subnet=10.244.0.0/17; else subnet=10.244.128.0/17; fi
sed "s|SUBNET|$subnet|" | "$CNI_PATH/ptp"
