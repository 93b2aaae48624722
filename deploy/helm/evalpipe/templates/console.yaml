apiVersion: v1
kind: Service
metadata:
  {{- include "evalpipe.metadata" (list . "console") | nindent 2 }}
spec:
  selector:
    {{- include "evalpipe.podSelector" (list . "console") | nindent 4 }}
  ports:
    - { name: http, port: 8080 }
{{- with .Values.console.ingress }}
{{- if .host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "evalpipe.metadata" (list $ "console") | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote .host }}]
      {{- with .tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: { service: { name: {{ include "evalpipe.name" $ }}-console, port: { name: http } } }
{{- end }}
{{- end }}
