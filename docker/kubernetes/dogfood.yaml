# What an administrator applies once to each namespace that dogfood uses. See docs/kubernetes.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: dogfood
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, delete, deletecollection]
  # A WebSocket starts with GET.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dogfood
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
