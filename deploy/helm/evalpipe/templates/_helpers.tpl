{{/* The start of every object's name. It leaves room for a service's name and a pod's suffix. */}}
{{- define "evalpipe.name" -}}
{{- $name := ternary .Release.Name (printf "%s-evalpipe" .Release.Name) (contains "evalpipe" .Release.Name) -}}
{{- include "evalpipe.shorten" (list 40 $name) -}}
{{- end -}}

{{/* Takes a length and a name. Names that differ stay different. */}}
{{- define "evalpipe.shorten" -}}
{{- $length := first . -}}
{{- $name := last . | replace "." "-" -}}
{{- if gt (len $name) $length -}}
{{ trunc (sub $length 7 | int) $name }}-{{ sha256sum $name | trunc 6 }}
{{- else -}}
{{ $name }}
{{- end -}}
{{- end -}}

{{- define "evalpipe.sandboxNamespace" -}}
{{- $usual := printf "%s-%s-sandboxes" .Release.Namespace .Release.Name -}}
{{- .Values.sandboxes.namespace | default (include "evalpipe.shorten" (list 63 $usual)) -}}
{{- end -}}

{{- define "evalpipe.secretName" -}}
{{- .Values.existingSecret | default (include "evalpipe.name" .) -}}
{{- end -}}

{{- define "evalpipe.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag }}
{{- end -}}

{{- define "evalpipe.selector" -}}
app.kubernetes.io/name: evalpipe
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "evalpipe.labels" -}}
{{ include "evalpipe.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* Takes the root and a component. The metadata of that component's objects. */}}
{{- define "evalpipe.metadata" -}}
{{- $root := first . -}}
name: {{ include "evalpipe.name" $root }}-{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "evalpipe.labels" $root | nindent 2 }}
  app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* Takes the root and a component. The labels that select its pods. */}}
{{- define "evalpipe.podSelector" -}}
{{ include "evalpipe.selector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* Takes the root and a component's values. What all pods share, at the restricted Pod Security level. */}}
{{- define "evalpipe.pod" -}}
{{- /* Service links would add variables named EVALPIPE_. */ -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
{{- with (first .).Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key, $value := pick (last .) "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "evalpipe.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: { drop: [ALL] }
{{- end -}}

{{/* The rest of the limit is for the JVM's code, classes, stacks and network buffers. */}}
{{- define "evalpipe.heap" -}}
-XX:MaxRAMPercentage=60
{{- end -}}

{{/* Takes a variable's name, a Secret and its key. */}}
{{- define "evalpipe.fromSecret" -}}
- name: {{ index . 0 }}
  valueFrom: { secretKeyRef: { name: {{ index . 1 | quote }}, key: {{ index . 2 }} } }
{{- end -}}

{{/* The parts of the trial that this release runs, with their ports. */}}
{{- define "evalpipe.trialPorts" -}}
{{- if not .Values.kafka.bootstrap }}
broker: 9092
{{- end }}
{{- if not .Values.s3.bucket }}
store: 8333
{{- end }}
{{- end -}}
