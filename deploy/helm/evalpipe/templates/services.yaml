{{- $name := include "evalpipe.name" . }}
{{- range $service := list "loader" "sandbox" "agent" "scorer" "exporter" "console" }}
{{- $own := mergeOverwrite (deepCopy $.Values.defaults) (deepCopy (get $.Values $service)) }}
{{- $settings := include "evalpipe.settings" (list $ $service) }}
{{- $callsModels := has $service (list "agent" "scorer") }}
{{- $isSandbox := eq $service "sandbox" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "evalpipe.metadata" (list $ $service) | nindent 2 }}
data:
  settings.yaml: |
    {{- $settings | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "evalpipe.metadata" (list $ $service) | nindent 2 }}
spec:
  {{- if or (not $callsModels) (eq $.Values.autoscaling.mode "none") }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  selector:
    matchLabels:
      {{- include "evalpipe.podSelector" (list $ $service) | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "evalpipe.podSelector" (list $ $service) | nindent 8 }}
        {{- with $own.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        {{- $scraping := dict "prometheus.io/scrape" "true" "prometheus.io/port" "9100" }}
        {{- $scraping = ternary dict $scraping $.Values.monitoring.podMonitor.enabled }}
        {{- merge (dict "checksum/settings" (sha256sum $settings)) $own.podAnnotations $scraping | toYaml | nindent 8 }}
    spec:
      {{- include "evalpipe.pod" (list $ $own) | nindent 6 }}
      serviceAccountName: {{ $name }}-{{ ternary "sandbox" "worker" $isSandbox }}
      automountServiceAccountToken: {{ $isSandbox }}
      {{- /* A worker ends itself 20 s after its drain at the latest. */}}
      terminationGracePeriodSeconds: {{ add ($settings | fromYaml).workers.drain_seconds 30 }}
      containers:
        - name: {{ $service }}
          image: {{ include "evalpipe.image" $ | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args:
            - serve
            - {{ $service }}
            - --health-host=0.0.0.0
            - --health-port=9100
            - --broker-wait=540 {{- /* Within the startup probe's ten minutes. */}}
            {{- if has $service (list "exporter" "console") }}
            - --out=/state/results
            {{- end }}
            {{- if eq $service "console" }}
            - --host=0.0.0.0
            - --port=8080
            {{- with $own.ingress.host }}
            - --advertise={{ . }}
            {{- end }}
            {{- end }}
            {{- if $own.allowCaseCode }}
            - --allow-case-code
            {{- end }}
          env:
            - { name: EVALPIPE_SETTINGS, value: /etc/evalpipe/settings.yaml }
            - { name: EVALPIPE_LOG, value: {{ $own.logLevel }} }
            - { name: EVALPIPE_JAVA_OPTS, value: {{ printf "%s %s" (include "evalpipe.heap" $) $own.javaOptions | trim | quote }} }
            {{- range $variable, $source := include "evalpipe.connectionVariables" $ | fromYaml }}
            {{- include "evalpipe.fromSecret" (prepend $source $variable) | nindent 12 }}
            {{- end }}
            {{- if eq $service "console" }}
            {{- include "evalpipe.fromSecret" (list "EVALPIPE_CONSOLE_TOKEN" (include "evalpipe.secretName" $) "EVALPIPE_CONSOLE_TOKEN") | nindent 12 }}
            {{- end }}
            {{- range $own.env }}
            - {{ toJson . }}
            {{- end }}
          {{- $sources := $own.envFrom }}
          {{- range ternary $.Values.modelKeySecrets list $callsModels }}
          {{- $sources = append $sources (dict "secretRef" (dict "name" .)) }}
          {{- end }}
          {{- with $sources }}
          envFrom: {{ toJson . }}
          {{- end }}
          ports:
            - { name: metrics, containerPort: 9100 }
            {{- if $isSandbox }}
            - { name: sandboxes, containerPort: {{ ($settings | fromYaml).sandbox.port }} }
            {{- else if eq $service "console" }}
            - { name: http, containerPort: 8080 }
            {{- end }}
          {{- /* Only /health depends on the broker, so its outage restarts no running pod. */}}
          startupProbe:
            httpGet: { path: /live, port: metrics }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
          readinessProbe:
            {{- if eq $service "console" }}
            tcpSocket: { port: http }
            {{- else }}
            httpGet: { path: /health, port: metrics }
            {{- end }}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /live, port: metrics }
            periodSeconds: 20
            timeoutSeconds: 15
            failureThreshold: 6
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{ toJson $own.resources }}
          securityContext:
            {{- include "evalpipe.containerSecurity" $ | nindent 12 }}
          volumeMounts:
            - { name: settings, mountPath: /etc/evalpipe, readOnly: true }
            - { name: state, mountPath: /state }
            - { name: tmp, mountPath: /tmp }
            - { name: tmp, mountPath: /var/tmp }
            {{- range $own.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - { name: settings, configMap: { name: {{ $name }}-{{ $service }} } }
        - { name: state, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
        {{- range $own.volumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
