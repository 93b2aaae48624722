{{/*
The sections kafka and blobs, as a pod reads them. "evalpipe.connectionVariables" gives the variables
that they name.
*/}}
{{- define "evalpipe.connection" -}}
{{- $name := include "evalpipe.name" . -}}
{{- $kafka := .Values.kafka -}}
kafka:
  env_secret: ${env.EVALPIPE_ENV_SECRET}
  {{- if $kafka.bootstrap }}
  bootstrap: {{ quote $kafka.bootstrap }}
  {{- if $kafka.sasl.secret }}
  sasl:
    mechanism: {{ $kafka.sasl.mechanism }}
    username: ${env.KAFKA_USERNAME}
    password: ${env.KAFKA_PASSWORD}
  {{- end }}
  properties:
    security.protocol: {{ if $kafka.sasl.secret }}SASL_{{ end }}{{ ternary "SSL" "PLAINTEXT" $kafka.tls.enabled }}
    {{- if $kafka.tls.caSecret }}
    ssl.truststore.type: PEM
    ssl.truststore.certificates: ${env.KAFKA_CA}
    {{- end }}
    {{- if $kafka.tls.clientSecret }}
    ssl.keystore.type: PEM
    ssl.keystore.certificate.chain: ${env.KAFKA_CERTIFICATE}
    ssl.keystore.key: ${env.KAFKA_KEY}
    {{- end }}
  {{- else }}
  bootstrap: {{ include "evalpipe.bootstrap" . }}
  {{- end }}
blobs:
  s3:
    prefix: {{ quote .Values.s3.prefix }}
    {{- if .Values.s3.bucket }}
    bucket: {{ quote .Values.s3.bucket }}
    region: {{ quote .Values.s3.region }}
    {{- with .Values.s3.endpoint }}
    endpoint: {{ quote . }}
    {{- end }}
    {{- if .Values.s3.secret }}
    access_key: ${env.EVALPIPE_S3_KEY_ID}
    secret_key: ${env.EVALPIPE_S3_SECRET}
    {{- end }}
    {{- else }}
    bucket: evalpipe
    endpoint: http://{{ $name }}-store.{{ .Release.Namespace }}.svc:8333
    access_key: trial
    secret_key: ${env.EVALPIPE_S3_SECRET}
    {{- end }}
{{- end -}}

{{- define "evalpipe.bootstrap" -}}
{{- .Values.kafka.bootstrap | default (printf "%s-broker.%s.svc:9092" (include "evalpipe.name" .) .Release.Namespace) -}}
{{- end -}}

{{/* Each variable that the connection needs, with its Secret and key. */}}
{{- define "evalpipe.connectionVariables" -}}
{{- $own := include "evalpipe.secretName" . | quote -}}
EVALPIPE_ENV_SECRET: [{{ $own }}, EVALPIPE_ENV_SECRET]
{{- if not .Values.kafka.bootstrap }}
EVALPIPE_SECRET: [{{ $own }}, EVALPIPE_SECRET]
{{- end }}
{{- with .Values.kafka.sasl.secret }}
KAFKA_USERNAME: [{{ quote . }}, username]
KAFKA_PASSWORD: [{{ quote . }}, password]
{{- end }}
{{- with .Values.kafka.tls.caSecret }}
KAFKA_CA: [{{ quote . }}, ca.crt]
{{- end }}
{{- with .Values.kafka.tls.clientSecret }}
KAFKA_CERTIFICATE: [{{ quote . }}, tls.crt]
KAFKA_KEY: [{{ quote . }}, tls.key]
{{- end }}
{{- if not .Values.s3.bucket }}
EVALPIPE_S3_SECRET: [{{ $own }}, EVALPIPE_S3_SECRET]
{{- end }}
{{- with .Values.s3.secret }}
EVALPIPE_S3_KEY_ID: [{{ quote . }}, AWS_ACCESS_KEY_ID]
EVALPIPE_S3_SECRET: [{{ quote . }}, AWS_SECRET_ACCESS_KEY]
{{- end }}
{{- end -}}

{{/*
Takes the root and a reader: a service, "inside" for a command in a pod, or "outside" for one behind
kubectl port-forward. Each gets only the sections that it reads, since the others may name variables
that it lacks.
*/}}
{{- define "evalpipe.settings" -}}
{{- $root := first . -}}
{{- $reader := last . -}}
{{- $given := deepCopy $root.Values.settings -}}
{{- $settings := pick $given "kafka" "blobs" "workers" "models" -}}
{{- if has $reader (list "agent" "scorer") -}}
  {{- $settings = omit $given "sandbox" -}}
{{- else if eq $reader "sandbox" -}}
  {{- $_ := set $settings "sandbox" (merge ($given.sandbox | default dict) (include "evalpipe.sandboxSettings" $root | fromYaml)) -}}
{{- else -}}
  {{- /* These hold no item for long, and their successors wait for them. */ -}}
  {{- $_ := set $settings.workers "drain_seconds" (min 25 $settings.workers.drain_seconds) -}}
{{- end -}}
{{- $settings = merge $settings (include "evalpipe.connection" $root | fromYaml) -}}
{{- if eq $reader "outside" -}}
  {{- if not $root.Values.kafka.bootstrap -}}
    {{- $_ := set $settings.kafka "bootstrap" (printf "127.0.0.1:%d" (int $root.Values.trial.broker.forwardedPort)) -}}
  {{- end -}}
  {{- if not $root.Values.s3.bucket -}}
    {{- $_ := set $settings.blobs.s3 "endpoint" (printf "http://127.0.0.1:%d" (int $root.Values.trial.store.forwardedPort)) -}}
  {{- end -}}
{{- end -}}
{{- toYaml $settings -}}
{{- end -}}

{{- define "evalpipe.sandboxSettings" -}}
bind: 0.0.0.0
port: 8700
image_backend: kubernetes
kubernetes:
  namespace: {{ include "evalpipe.sandboxNamespace" . | quote }}
{{- end -}}
