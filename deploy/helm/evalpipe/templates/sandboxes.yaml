{{- $name := include "evalpipe.name" . }}
{{- $namespace := include "evalpipe.sandboxNamespace" . }}
{{- $labels := include "evalpipe.labels" . | fromYaml }}
{{- if .Values.sandboxes.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote $namespace }}
  labels:
    {{- toYaml $labels | nindent 4 }}
    {{- /* An agent is root in its sandbox, which the restricted level forbids. */}}
    pod-security.kubernetes.io/enforce: baseline
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: {{ $name }}, namespace: {{ quote $namespace }}, labels: {{ toJson $labels }} }
rules:
  - { apiGroups: [""], resources: [pods], verbs: [create, get, list, delete] }
  - { apiGroups: [""], resources: [pods/exec], verbs: [create, get] }
  - { apiGroups: [""], resources: [events], verbs: [list] }
  - { apiGroups: [batch], resources: [jobs], verbs: [create, get, patch, delete, deletecollection] }
  - { apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: {{ $name }}, namespace: {{ quote $namespace }}, labels: {{ toJson $labels }} }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}-sandbox, namespace: {{ quote .Release.Namespace }} }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: {{ $name }}-deny-all, namespace: {{ quote $namespace }}, labels: {{ toJson $labels }} }
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: {{ $name }}-public, namespace: {{ quote $namespace }}, labels: {{ toJson $labels }} }
spec:
  podSelector:
    matchLabels: { evalpipe.dev/network: public }
  policyTypes: [Egress]
  egress:
    {{- /* A cluster's DNS may be a pod, a node or a link-local address. */}}
    - ports: [{ protocol: UDP, port: 53 }, { protocol: TCP, port: 53 }]
    - to:
        - ipBlock: { cidr: 0.0.0.0/0, except: {{ toJson .Values.sandboxes.blockedRanges }} }
