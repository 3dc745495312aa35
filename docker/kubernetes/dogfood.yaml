# What an administrator applies once to each namespace that dogfood uses. See docs/guides/use-a-cluster.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: dogfood
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, list, watch, delete]
  # Files, output and model traffic all go through exec. Its WebSocket starts with a GET.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  # A Job with a deadline owns the pods of a command, so that the cluster removes them if the launcher vanishes.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, patch, delete]
---
# Closes the network of each pod that was not granted one. Only a network plugin that enforces policies makes it work.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dogfood-no-network
spec:
  podSelector:
    matchLabels:
      dogfood.network: none
  policyTypes: [Ingress, Egress]
