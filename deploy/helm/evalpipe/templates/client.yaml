apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "evalpipe.metadata" (list . "client") | nindent 2 }}
data:
  {{- range list "inside" "outside" }}
  {{ . }}.yaml: |
    {{- include "evalpipe.settings" (list $ .) | nindent 4 }}
  {{- end }}
  {{- if not .Values.kafka.bootstrap }}
  username: evalpipe
  {{- end }}
