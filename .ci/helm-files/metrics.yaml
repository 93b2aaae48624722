# Makes metrics.py, on the node, the cluster's custom metrics API.
apiVersion: v1
kind: Service
metadata: { name: metrics }
spec:
  ports: [{ name: https, port: 443 }]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: { name: metrics, labels: { kubernetes.io/service-name: metrics } }
addressType: IPv4
ports: [{ name: https, port: 8601 }]
endpoints: [{ addresses: [10.244.0.1], conditions: { ready: true } }]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: { name: v1beta2.custom.metrics.k8s.io }
spec:
  service: { name: metrics, namespace: helm-test }
  group: custom.metrics.k8s.io
  version: v1beta2
  insecureSkipTLSVerify: true
  groupPriorityMinimum: 100
  versionPriority: 100
