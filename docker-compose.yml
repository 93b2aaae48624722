# A whole cluster on one machine. docs/cluster.md explains it and lists its variables.
#
#   docker compose up --detach --wait --scale scorer=4
#   eval "$(deploy/connect)"
#   ./evalpipe run CASE --model ...
name: evalpipe

x-image: &image
  image: ${EVALPIPE_IMAGE:-evalpipe:local}
  pull_policy: never
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-environment: &environment
  EVALPIPE_BOOTSTRAP: kafka:19092
  EVALPIPE_S3_URL: http://s3:8333
  EVALPIPE_REGISTRY_URL: http://registry:8080
  EVALPIPE_SETTINGS: /etc/evalpipe/settings.yaml
  EVALPIPE_JAVA_OPTS: ${EVALPIPE_JAVA_OPTS:-}
  EVALPIPE_LOG: ${EVALPIPE_LOG:-info}

x-volumes:
  - &secrets secrets:/secrets:ro
  - &settings ./deploy/settings.yaml:/etc/evalpipe/settings.yaml:ro

x-probe: &probe
  interval: 5s
  timeout: 10s
  start_period: 5m

x-service: &service
  <<: *image
  environment: *environment
  volumes: [*secrets, *settings]
  restart: unless-stopped
  stop_grace_period: 50s # workers.drain_seconds, and time to commit
  healthcheck: { <<: *probe, test: [CMD, healthy] }
  depends_on:
    kafka: { condition: service_healthy }
    registry: { condition: service_healthy }
    s3: { condition: service_healthy }

# Only the services that call models get the keys.
x-model-caller: &model-caller
  <<: *service
  extra_hosts: ["host.docker.internal:host-gateway"]
  env_file: [{ path: deploy/keys.env, required: false }]
  environment:
    <<: *environment
    # The start script renames these. Under their own names they would hide those of keys.env, even if unset.
    EXPORTED_OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}
    EXPORTED_OPENAI_API_KEY: ${OPENAI_API_KEY:-}
    EXPORTED_ANTHROPIC_BASE_URL: ${ANTHROPIC_BASE_URL:-}
    EXPORTED_ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}

services:
  secrets:
    <<: *image
    build:
      context: .
      args: [BUILD_IMAGE, BASE_IMAGE]
    entrypoint: [make-secrets]
    network_mode: none
    volumes: ["secrets:/secrets"]

  kafka:
    image: ${KAFKA_IMAGE:-apache/kafka:4.4.0}
    command:
      - bash
      - -c
      - |
        . /secrets/env
        login="org.apache.kafka.common.security.plain.PlainLoginModule required username=\"evalpipe\""
        login+=" password=\"$$EVALPIPE_SECRET\" user_evalpipe=\"$$EVALPIPE_SECRET\";"
        export KAFKA_LISTENER_NAME_{SERVICES,HOST,CONTROLLER}_PLAIN_SASL_JAAS_CONFIG="$$login"
        exec /etc/kafka/docker/run
    environment:
      CLUSTER_ID: ZXZhbHBpcGUtY29tcG9zZQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: SERVICES://:19092,HOST://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: SERVICES://kafka:19092,HOST://127.0.0.1:${EVALPIPE_KAFKA_PORT:-9092}
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: SERVICES:SASL_PLAINTEXT,HOST:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: SERVICES
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_SASL_ENABLED_MECHANISMS: PLAIN
      KAFKA_SASL_MECHANISM_INTER_BROKER_PROTOCOL: PLAIN
      KAFKA_SASL_MECHANISM_CONTROLLER_PROTOCOL: PLAIN
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      # A new worker gets its share within a second, and a dead one's moves after ten.
      KAFKA_GROUP_CONSUMER_MIN_HEARTBEAT_INTERVAL_MS: 500
      KAFKA_GROUP_CONSUMER_HEARTBEAT_INTERVAL_MS: 500
      KAFKA_GROUP_CONSUMER_MIN_SESSION_TIMEOUT_MS: 10000
      KAFKA_GROUP_CONSUMER_SESSION_TIMEOUT_MS: 10000
    ports: ["127.0.0.1:${EVALPIPE_KAFKA_PORT:-9092}:9092"]
    volumes: [*secrets, "kafka:/var/lib/kafka/data"]
    restart: unless-stopped
    healthcheck: { <<: *probe, test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/19092"] }
    depends_on:
      secrets: { condition: service_completed_successfully }

  registry:
    image: ${REGISTRY_IMAGE:-apicurio/apicurio-registry:3.1.7}
    environment:
      APICURIO_STORAGE_KIND: sql
      APICURIO_STORAGE_SQL_KIND: h2
      APICURIO_DATASOURCE_URL: jdbc:h2:file:/deployments/data/registry
    ports: ["127.0.0.1:${EVALPIPE_REGISTRY_PORT:-8081}:8080"]
    volumes: ["registry:/deployments/data"]
    restart: unless-stopped
    healthcheck: { <<: *probe, test: [CMD, curl, -fsS, "http://127.0.0.1:8080/apis/registry/v3/groups"] }

  # All of SeaweedFS but its S3 gateway listens on the container's own loopback.
  s3:
    image: ${S3_IMAGE:-chrislusf/seaweedfs:4.18}
    entrypoint:
      - sh
      - -c
      - |
        . /secrets/env
        export AWS_ACCESS_KEY_ID=stack AWS_SECRET_ACCESS_KEY=$$EVALPIPE_S3_SECRET
        export WEED_JWT_FILER_SIGNING_KEY=$$EVALPIPE_S3_SECRET
        exec /entrypoint.sh server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 \
          -master.telemetry=false -master.volumePreallocate=false -master.volumeSizeLimitMB=1024 \
          -volume.max=0 -volume.preStopSeconds=0 -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    ports: ["127.0.0.1:${EVALPIPE_S3_PORT:-8333}:8333"]
    volumes: [*secrets, "s3:/data"]
    restart: unless-stopped
    healthcheck: { <<: *probe, test: [CMD, wget, -qO-, "http://127.0.0.1:8333/healthz"] }
    depends_on:
      secrets: { condition: service_completed_successfully }

  loader:
    <<: *service
    command: serve loader --health-host 0.0.0.0 --health-port 9100

  sandbox:
    <<: *service
    command: serve sandbox --health-host 0.0.0.0 --health-port 9100
    # Its start script joins the socket's group, and then gives up root for good.
    user: root
    cap_add: [SETUID, SETGID]
    volumes:
      - *secrets
      - *settings
      - sandbox-state:/state
      - ${EVALPIPE_ENGINE_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock

  agent:
    <<: *model-caller
    command: serve agent --health-host 0.0.0.0 --health-port 9100 ${EVALPIPE_AGENT_OPTIONS:-}

  scorer:
    <<: *model-caller
    command: serve scorer --health-host 0.0.0.0 --health-port 9100

  exporter:
    <<: *service
    command: serve exporter --health-host 0.0.0.0 --health-port 9100 --out /results
    volumes: [*secrets, *settings, "results:/results"]

  # `docker compose logs console` shows its link, which names the port that it listens on.
  console:
    <<: *service
    command: >-
      serve console --health-host 0.0.0.0 --health-port 9100 --out /results
      --host 0.0.0.0 --port ${EVALPIPE_CONSOLE_PORT:-8080}
    ports: ["127.0.0.1:${EVALPIPE_CONSOLE_PORT:-8080}:${EVALPIPE_CONSOLE_PORT:-8080}"]
    volumes: [*secrets, *settings, "results:/results:ro"]

volumes:
  secrets:
  kafka:
  registry:
  s3:
  sandbox-state:
  results:
