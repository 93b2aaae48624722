{{- define "evalpipe.trial.broker" -}}
image: {{ include "evalpipe.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
args:
  - serve
  - broker
  - --host=0.0.0.0
  - --advertise={{ include "evalpipe.bootstrap" . | trimSuffix ":9092" }}
  - --forwarded-port={{ .Values.trial.broker.forwardedPort }}
  - --data=/data/topics
env:
  - { name: EVALPIPE_STATE_DIR, value: /tmp/state }
  - { name: EVALPIPE_JAVA_OPTS, value: {{ printf "%s %s" (include "evalpipe.heap" .) .Values.defaults.javaOptions | trim | quote }} }
  {{- include "evalpipe.fromSecret" (list "EVALPIPE_SECRET" (include "evalpipe.secretName" .) "EVALPIPE_SECRET") | nindent 2 }}
{{- end -}}

{{/* All of SeaweedFS but its S3 gateway listens on the pod's own loopback. */}}
{{- define "evalpipe.trial.store" -}}
image: {{ quote .Values.trial.store.image }}
command: [weed]
args:
  - -logtostderr=true
  - server
  - -dir=/data
  - -ip=127.0.0.1
  - -ip.bind=127.0.0.1
  - -master.telemetry=false
  - -master.volumePreallocate=false
  - -master.volumeSizeLimitMB=128
  - -volume.max=0
  - -volume.preStopSeconds=0
  - -s3
  - -s3.ip.bind=0.0.0.0
  - -s3.port.iceberg=0
workingDir: /data
env:
  - { name: AWS_ACCESS_KEY_ID, value: trial }
  {{- range list "AWS_SECRET_ACCESS_KEY" "WEED_JWT_FILER_SIGNING_KEY" }}
  {{- include "evalpipe.fromSecret" (list . (include "evalpipe.secretName" $) "EVALPIPE_S3_SECRET") | nindent 2 }}
  {{- end }}
{{- end -}}

{{- $persistence := .Values.trial.persistence }}
{{- range $part, $port := include "evalpipe.trialPorts" . | fromYaml }}
{{- $own := mergeOverwrite (deepCopy $.Values.defaults) (deepCopy (get $.Values.trial $part)) }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "evalpipe.metadata" (list $ $part) | nindent 2 }}
spec:
  selector:
    {{- include "evalpipe.podSelector" (list $ $part) | nindent 4 }}
  ports:
    - { name: clients, port: {{ $port }} }
{{- if $persistence.enabled }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "evalpipe.metadata" (list $ $part) | nindent 2 }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with $persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources: { requests: { storage: {{ quote $persistence.size }} } }
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "evalpipe.metadata" (list $ $part) | nindent 2 }}
spec:
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels:
      {{- include "evalpipe.podSelector" (list $ $part) | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "evalpipe.podSelector" (list $ $part) | nindent 8 }}
    spec:
      {{- include "evalpipe.pod" (list $ $own) | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: {{ $part }}
          {{- include (print "evalpipe.trial." $part) $ | nindent 10 }}
          ports:
            - { name: clients, containerPort: {{ $port }} }
          startupProbe:
            tcpSocket: { port: clients }
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            tcpSocket: { port: clients }
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: { port: clients }
            periodSeconds: 20
            timeoutSeconds: 15
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{ toJson $own.resources }}
          securityContext:
            {{- include "evalpipe.containerSecurity" $ | nindent 12 }}
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: {} }
        {{- if $persistence.enabled }}
        - { name: data, persistentVolumeClaim: { claimName: {{ include "evalpipe.name" $ }}-{{ $part }} } }
        {{- else }}
        - { name: data, emptyDir: {} }
        {{- end }}
{{- end }}
