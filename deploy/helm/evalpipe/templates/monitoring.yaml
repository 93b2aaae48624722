{{- if .Values.monitoring.podMonitor.enabled }}
{{- $metadata := include "evalpipe.metadata" (list . "metrics") | fromYaml }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- merge $metadata (dict "labels" .Values.monitoring.podMonitor.labels) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "evalpipe.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
{{- end }}
