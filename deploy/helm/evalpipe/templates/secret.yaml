{{- if not .Values.existingSecret }}
{{- $name := include "evalpipe.secretName" . }}
{{- $installed := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "evalpipe.labels" . | nindent 4 }}
data:
  {{- range list "EVALPIPE_ENV_SECRET" "EVALPIPE_CONSOLE_TOKEN" "EVALPIPE_SECRET" "EVALPIPE_S3_SECRET" }}
  {{ . }}: {{ get $installed . | default (randAlphaNum 40 | b64enc) }}
  {{- end }}
{{- end }}
