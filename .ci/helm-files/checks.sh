# shellcheck shell=bash disable=SC2154
# The checks of .ci/helm, on its installed release.

# Deletes pods in the middle of a run with sandboxes: first in good order, then by force.
check_faults() {
  write_case faults 12 'environment: env.yaml' 'swarm: { agents: [{ id: solver, tools: [shell] }] }' \
    'scorers: [{ id: correct, type: numeric }]'
  echo '{ schema_version: 1, sandbox_profiles: { default: { image: "evalpipe-test/python:1" } } }' \
    >"$work/faults/env.yaml"
  hold start 4
  start_run faults --concurrency 4
  await called start 8
  await console_shows faults 4

  step "Deleting the exporter, the agent and a sandbox"
  k delete pod --wait=false -l "$component in (exporter, agent)"
  await sandbox_count 4
  kubectl -n "$sandboxes" delete "$(sandbox_pods | head -1)"
  await ready agent 1
  await ready exporter 1
  hold start 8
  await called start 13
  await console_shows faults 8
  await pod_count agent 1

  step "Killing the exporter and the agent, and deleting the sandbox service"
  k delete pod --grace-period=1 -l "$component in (exporter, agent)"
  k delete pod --wait=false -l "$component=sandbox"
  release start
  finish_run faults 12
  grep -q '"isolation":"kubernetes"' "$work/results/faults/results.jsonl"
  # Only the deleted sandbox's item and the killed agent's four began again.
  [ "$(calls start)" = 17 ]
  await no_sandbox_objects
  await pod_count sandbox 1
}

# Scales agents and scorers up on a backlog, and down while the last items are still being judged.
check_scaling() {
  write_case scaling 120 'scorers: [{ id: correct, type: numeric },' \
    '  { id: judged, type: llm_judge, scale: [1, 10], prompt: judge.md }]'
  # shellcheck disable=SC2016
  echo 'Rate ${reply} as an answer to ${question}.' >"$work/scaling/judge.md"
  await pod_count scorer 1
  hold start 0
  hold judge 0
  start_run scaling --concurrency 60 --model judge=mock/judge
  await sharing agent 2
  release start
  await sharing scorer 3
  step "There are two agents and three scorers"
  hold judge 111
  await sharing scorer 1
  await sharing agent 1
  # A scorer that was told to stop stays, for the items that it is judging.
  [ -n "$(k get pods -l "$component=scorer" -o 'jsonpath={..deletionTimestamp}')" ]
  step "There is one of each again, and the run goes on"
  kill -0 "$run"
  release judge
  finish_run scaling 120
  [ "$(calls start)" = 120 ]
  [ "$(calls judge)" = 120 ]
  await pod_count scorer 1
}

# A sandbox with `network: public` reaches no pod of the release. Another namespace's pod does.
check_network() {
  local part port address
  kubectl -n "$sandboxes" run public --image evalpipe-test/busybox:1 -l evalpipe.dev/network=public -- sleep 300
  kubectl -n default run helm-test --image evalpipe-test/busybox:1 -- sleep 300
  for part in broker:9092 store:8333 agent:9100 console:8080; do
    port=${part#*:}
    address=$(k get pod -l "$component=${part%:*}" -o 'jsonpath={.items[0].status.podIP}')
    await kubectl -n default exec helm-test -- nc -w 2 "$address" "$port" -e true
    await kubectl -n "$sandboxes" exec public -- sh -c "! nc -w 2 $address $port -e true"
  done
  kubectl -n "$sandboxes" exec public -- nslookup "evalpipe-broker.$namespace.svc.cluster.local"
  kubectl -n "$sandboxes" delete pod public --now
  kubectl -n default delete pod helm-test --now
}

# The broker's outage restarts no pod, an upgrade keeps the secrets, and a Job can run a case.
check_outage() {
  local before
  before=$(k get secret evalpipe -o 'jsonpath={.data}')
  k scale deployment evalpipe-broker --replicas 0
  await ready loader 0
  await ready agent 0
  k get --raw "/api/v1/namespaces/$namespace/pods/$(k get pod -l "$component=agent" \
    -o 'jsonpath={.items[0].metadata.name}'):9100/proxy/live"
  k scale deployment evalpipe-broker --replicas 1
  install_chart
  [ "$(k get secret evalpipe -o 'jsonpath={.data}')" = "$before" ]
  [ -z "$(restarts)" ]

  write_case inside 3 'scorers: [{ id: correct, type: numeric }]'
  k create configmap my-case --from-file "$work/inside"
  sed 's,evalpipe:local,evalpipe-test/services:1,; s,openai/NAME,mock/agent,' deploy/helm/run-job.yaml | k apply -f -
  k wait --for condition=complete job/my-run --timeout 5m
}

# Moves the release to a Kafka with mutual TLS and SCRAM and to a store with keys, both on the node.
check_own_servers() {
  local password='a"b\c;d' java store_key
  store_key=$(openssl rand -hex 16)
  java=("$("$EVALPIPE_PACKAGE/bin/find-jdk")/bin/java" -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp "$EVALPIPE_PACKAGE/lib/*")
  mkdir -p "$work/own/store"
  cp "$files/kafka.properties" "$work/own"
  pushd "$work/own" >/dev/null || return
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=team -addext "subjectAltName=IP:$node" \
    -keyout tls.key -out tls.crt 2>/dev/null
  cat tls.key tls.crt >both.pem
  "${java[@]}" kafka.tools.StorageTool format --cluster-id ZXZhbHBpcGUtY29tcG9zZQ --config kafka.properties \
    --add-scram "SCRAM-SHA-512=[name=team,password=$password]"
  "${java[@]}" kafka.Kafka kafka.properties >kafka.log 2>&1 &
  AWS_ACCESS_KEY_ID=team AWS_SECRET_ACCESS_KEY=$store_key "$cache/tools/bin/weed" server -dir=store -ip=127.0.0.1 \
    -master.telemetry=false -master.volumeSizeLimitMB=128 -volume.max=20 -volume.preStopSeconds=0 -volume.port=8605 \
    -s3 -s3.ip.bind="$node" -s3.port.iceberg=0 -s3.localSocket=s3.sock -filer.localSocket=filer.sock >store.log 2>&1 &
  k create secret generic authority --from-file ca.crt=tls.crt
  k create secret tls identity --cert tls.crt --key tls.key
  k create secret generic login --from-literal username=team --from-literal "password=$password"
  k create secret generic store --from-literal AWS_ACCESS_KEY_ID=team --from-literal "AWS_SECRET_ACCESS_KEY=$store_key"
  popd >/dev/null || return

  export bootstrap=$node:8602
  install_chart --set "kafka.bootstrap=$bootstrap,kafka.sasl.secret=login,settings.kafka.topic_prefix=team." \
    --set kafka.tls.caSecret=authority,kafka.tls.clientSecret=identity \
    --set "s3.bucket=evals,s3.endpoint=http://$node:8333,s3.secret=store"
  connect
  write_case team 30 'scorers: [{ id: correct, type: numeric }]'
  hold start 0
  start_run team
  await sharing agent 2
  release start
  finish_run team 30
}
