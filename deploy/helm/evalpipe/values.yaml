# docs/kubernetes.md is the guide. With no values, this is a trial with a one-node broker and store.

# The image of the repository's Dockerfile.
image:
  repository: evalpipe
  tag: local
  pullPolicy: IfNotPresent
  pullSecrets: [] # Names of Secrets

kafka:
  bootstrap: "" # HOST:PORT,... of your own Kafka 4. If empty, the chart runs a trial broker
  tls:
    enabled: true
    caSecret: "" # A Secret with ca.crt, for a private certificate authority
    clientSecret: "" # A Secret with tls.crt and tls.key (PKCS #8), for mutual TLS
  sasl:
    mechanism: SCRAM-SHA-512 # Or SCRAM-SHA-256, or PLAIN
    secret: "" # A Secret with username and password. If empty, there is no SASL

s3:
  bucket: "" # Your own bucket. If empty, the chart runs a trial store
  endpoint: "" # If empty, Amazon's
  region: us-east-1
  prefix: evalpipe/
  secret: "" # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. If empty, workload identity

serviceAccount:
  annotations: {} # For workload identity, such as eks.amazonaws.com/role-arn

# Secrets whose keys become variables, such as OPENAI_API_KEY, of the agents and scorers only.
modelKeySecrets: []

# A Secret to use in place of the generated one, where the chart is rendered without the cluster, as
# by Argo CD. Its keys are EVALPIPE_ENV_SECRET and EVALPIPE_CONSOLE_TOKEN, and for the trial
# EVALPIPE_SECRET and EVALPIPE_S3_SECRET, each of 40 or so random letters and digits.
existingSecret: ""

# The settings file of docs/settings.md. It goes in a ConfigMap, so write keys as ${env.NAME}.
settings:
  kafka:
    partitions: 12
  workers:
    # How long a stopping agent, scorer or sandbox service may finish its items. An idle one stops at once.
    drain_seconds: 3600

sandboxes:
  namespace: "" # Where sandbox pods run. If empty, NAMESPACE-RELEASE-sandboxes
  createNamespace: true
  # What `network: public` does not reach. Add any public range of your pods, nodes, Kafka or store.
  blockedRanges:
    - 10.0.0.0/8
    - 100.64.0.0/10
    - 169.254.0.0/16
    - 172.16.0.0/12
    - 192.168.0.0/16

# Each service below takes these keys too, and its own go first.
defaults:
  replicas: 1
  resources:
    requests: { cpu: 100m, memory: 1Gi }
    limits: { memory: 1Gi } # The heap is 60% of this
  javaOptions: ""
  logLevel: info
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

loader: {}
sandbox: {}
exporter:
  resources:
    requests: { memory: 2Gi }
    limits: { memory: 2Gi }
console:
  ingress:
    host: "" # If set, an Ingress serves the console under this name
    className: ""
    tlsSecret: "" # If empty, the Ingress controller's own certificate
    annotations: {}

agent:
  allowCaseCode: false # Runs the Java extensions of cases, beside the model keys
  resources:
    requests: { cpu: 500m, memory: 2Gi }
    limits: { memory: 2Gi }
  autoscaling: { minReplicas: 1, maxReplicas: 6, itemsPerPod: 256 }

scorer:
  resources:
    requests: { cpu: 500m, memory: 2Gi }
    limits: { memory: 2Gi }
  autoscaling: { minReplicas: 1, maxReplicas: 6, itemsPerPod: 128 }

autoscaling:
  mode: none # Or keda, or hpa, which needs a custom metrics API such as prometheus-adapter
  scaleDownAfterSeconds: 300 # How long the backlog must stay low

monitoring:
  podMonitor: # For the Prometheus Operator. The pods also have prometheus.io annotations
    enabled: false
    labels: {}

trial:
  # Without persistence, topics and results go when their pod does.
  persistence: { enabled: true, storageClass: "", size: 20Gi }
  broker:
    forwardedPort: 19092 # The port on your machine, for kubectl port-forward
    resources:
      requests: { cpu: 250m, memory: 1Gi }
      limits: { memory: 2Gi }
  store:
    forwardedPort: 18333
    image: chrislusf/seaweedfs:4.18
    resources:
      requests: { cpu: 100m, memory: 512Mi }
      limits: { memory: 2Gi }
