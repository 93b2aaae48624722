{{- /* What values.schema.json cannot say clearly. This renders nothing. */}}
{{- $kafka := .Values.kafka }}
{{- if and $kafka.bootstrap (not (regexMatch `^[^\s,/]+:\d{1,5}(,[^\s,/]+:\d{1,5})*$` $kafka.bootstrap)) }}
{{- fail (printf "kafka.bootstrap is %q: write HOST:PORT, with commas between several" $kafka.bootstrap) }}
{{- end }}
{{- if and (not $kafka.bootstrap) (or $kafka.sasl.secret $kafka.tls.caSecret $kafka.tls.clientSecret) }}
{{- fail "kafka.tls and kafka.sasl are for your own Kafka: set kafka.bootstrap too" }}
{{- end }}
{{- if and (not $kafka.tls.enabled) (or $kafka.tls.caSecret $kafka.tls.clientSecret) }}
{{- fail "kafka.tls names a Secret but is off: set kafka.tls.enabled, or remove the Secret" }}
{{- end }}
{{- if and (not .Values.s3.bucket) (or .Values.s3.endpoint .Values.s3.secret) }}
{{- fail "s3.endpoint and s3.secret are for your own store: set s3.bucket too" }}
{{- end }}
{{- if or .Values.settings.kafka.bootstrap .Values.settings.blobs }}
{{- fail "settings.kafka.bootstrap and settings.blobs are the chart's to write: set kafka.bootstrap and s3" }}
{{- end }}
{{- if dig "sandbox" "kubernetes" "namespace" "" .Values.settings }}
{{- fail "settings.sandbox.kubernetes.namespace is the chart's to write: set sandboxes.namespace" }}
{{- end }}
{{- if eq (include "evalpipe.sandboxNamespace" .) .Release.Namespace }}
{{- fail "sandboxes.namespace is the release's own, where whoever makes pods can read every Secret: name another" }}
{{- end }}
{{- range $key, $owners := dict "allowCaseCode" "agent" "autoscaling" "agent and scorer" "ingress" "console" }}
{{- range list "defaults" "loader" "sandbox" "agent" "scorer" "exporter" "console" }}
{{- if and (hasKey (get $.Values .) $key) (not (contains . $owners)) }}
{{- fail (printf "%s.%s would have no effect: it is a key of %s" . $key $owners) }}
{{- end }}
{{- end }}
{{- end }}
{{- range $service := ternary list (list "agent" "scorer") (eq .Values.autoscaling.mode "none") }}
{{- with (get $.Values $service).autoscaling }}
{{- if gt (int .minReplicas) (int .maxReplicas) }}
{{- fail (printf "%s.autoscaling.minReplicas is above maxReplicas" $service) }}
{{- end }}
{{- if gt (int .maxReplicas) (int $.Values.settings.kafka.partitions) }}
{{- fail (printf "%s.autoscaling.maxReplicas is above settings.kafka.partitions, and further pods would get no work: lower it" $service) }}
{{- end }}
{{- end }}
{{- end }}
