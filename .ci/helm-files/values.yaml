# The chart on the small node of .ci/kubernetes. 10.244.0.1 is that node, where model.py listens.
image: { repository: evalpipe-test/services, tag: "1" }
modelKeySecrets: [model-keys]
settings:
  endpoints:
    mock: { base_url: "http://10.244.0.1:8600/v1", api_key_env: MOCK_KEY, stream: false }
  sandbox:
    kubernetes: { tools_image: "evalpipe-test/busybox:1", request_share: 0.01 }
defaults:
  javaOptions: -XX:TieredStopAtLevel=1
  resources: &small { requests: { cpu: 10m, memory: 256Mi } }
exporter: { resources: *small }
agent:
  resources: *small
  autoscaling: { maxReplicas: 2, itemsPerPod: 20 }
scorer:
  resources: *small
  autoscaling: { maxReplicas: 3, itemsPerPod: 10 }
autoscaling: { scaleDownAfterSeconds: 10 }
trial:
  persistence: { storageClass: helm-test, size: 1Gi }
  broker: { resources: *small }
  store: { image: "evalpipe-test/s3:1", resources: *small }
