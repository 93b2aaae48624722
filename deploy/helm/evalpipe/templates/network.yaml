{{- /* Whatever addresses the cluster uses, its sandboxes cannot connect to a pod of this release. */}}
{{- $notSandboxes := dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" (list (include "evalpipe.sandboxNamespace" .)) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "evalpipe.metadata" (list . "services") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "evalpipe.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              {{- include "evalpipe.selector" . | nindent 14 }}
    {{- /* For Prometheus, KEDA, an Ingress and commands in pods. All but the metrics need a secret. */}}
    - from:
        - namespaceSelector: { matchExpressions: [{{ toJson $notSandboxes }}] }
      ports:
        {{- range concat (list 9100 8080) (include "evalpipe.trialPorts" . | fromYaml | values) | sortAlpha }}
        - { protocol: TCP, port: {{ . }} }
        {{- end }}
{{- with .Values.console.ingress.host }}
---
{{- /* A cloud's load balancer is in no namespace. */}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "evalpipe.metadata" (list $ "console") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "evalpipe.podSelector" (list $ "console") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{ protocol: TCP, port: 8080 }]
{{- end }}
