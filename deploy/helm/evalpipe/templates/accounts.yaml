{{- /* Neither has a right in the release's namespace. sandboxes.yaml gives the second its own. */}}
{{- range list "worker" "sandbox" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "evalpipe.metadata" (list $ .) | nindent 2 }}
  annotations: {{ toJson $.Values.serviceAccount.annotations }}
automountServiceAccountToken: false
{{- end }}
