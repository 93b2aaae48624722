{{- $name := include "evalpipe.name" . }}
{{- $mode := .Values.autoscaling.mode }}
{{- $kafka := .Values.kafka }}
{{- $prefix := .Values.settings.kafka.topic_prefix | default "" }}
{{- $behavior := dict "scaleDown" (dict "stabilizationWindowSeconds" .Values.autoscaling.scaleDownAfterSeconds) }}

{{- /* KEDA's names for the variables with which the services log in. */}}
{{- $parameters := dict "EVALPIPE_SECRET" "password" "KAFKA_USERNAME" "username" "KAFKA_PASSWORD" "password" "KAFKA_CA" "ca" "KAFKA_CERTIFICATE" "cert" "KAFKA_KEY" "key" }}
{{- $login := list }}
{{- range $variable, $source := include "evalpipe.connectionVariables" . | fromYaml }}
{{- with get $parameters $variable }}
{{- $login = append $login (dict "parameter" . "name" (first $source) "key" (last $source)) }}
{{- end }}
{{- end }}

{{- if and (eq $mode "keda") $login }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  {{- include "evalpipe.metadata" (list . "kafka") | nindent 2 }}
spec:
  secretTargetRef:
    {{- toYaml $login | nindent 4 }}
  {{- if not $kafka.bootstrap }}
  configMapTargetRef:
    - { parameter: username, name: {{ $name }}-client, key: username }
  {{- end }}
{{- end }}

{{- range $service, $topic := dict "agent" "sandbox-status" "scorer" "attempts" }}
{{- $own := (get $.Values $service).autoscaling }}
{{- if eq $mode "keda" }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "evalpipe.metadata" (list $ $service) | nindent 2 }}
spec:
  scaleTargetRef: { name: {{ $name }}-{{ $service }} }
  minReplicaCount: {{ $own.minReplicas }}
  maxReplicaCount: {{ $own.maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior: {{ toJson $behavior }}
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: {{ include "evalpipe.bootstrap" $ | quote }}
        consumerGroup: {{ print $prefix $service | quote }}
        topic: {{ print $prefix $topic | quote }}
        lagThreshold: {{ int $own.itemsPerPod | quote }}
        offsetResetPolicy: earliest
        {{- /* An offset stands still while its item runs, and that item must count. */}}
        excludePersistentLag: "false"
        ensureEvenDistributionOfPartitions: "true"
        {{- if $kafka.bootstrap }}
        tls: {{ ternary "enable" "disable" $kafka.tls.enabled }}
        {{- $mechanisms := dict "PLAIN" "plaintext" "SCRAM-SHA-256" "scram_sha256" "SCRAM-SHA-512" "scram_sha512" }}
        sasl: {{ empty $kafka.sasl.secret | ternary "none" (get $mechanisms $kafka.sasl.mechanism) }}
        {{- else }}
        sasl: plaintext
        {{- end }}
      {{- if $login }}
      authenticationRef: { name: {{ $name }}-kafka }
      {{- end }}
{{- else if eq $mode "hpa" }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "evalpipe.metadata" (list $ $service) | nindent 2 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ $name }}-{{ $service }} }
  minReplicas: {{ $own.minReplicas }}
  maxReplicas: {{ $own.maxReplicas }}
  behavior: {{ toJson $behavior }}
  metrics:
    - type: Pods
      pods:
        metric: { name: evalpipe_stage_unfinished }
        target: { type: AverageValue, averageValue: {{ int $own.itemsPerPod | quote }} }
{{- end }}
{{- end }}
