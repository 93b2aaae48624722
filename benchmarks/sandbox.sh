#!/usr/bin/env bash
# Times sandboxes through the whole pipeline, against a loopback model with no latency.
#
#   benchmarks/sandbox.sh [ITEMS]      default: 200
#
# An item: three shell calls. Items run one after another at capacity 1, so each pays for its
# sandbox's start and end too. The time is that between the starts of items, after twenty that warm up.
# For containers it also times the bare engine calls for the same work: create, start, three execs,
# remove. For local it also times the default capacity, in which the next sandbox starts meanwhile.
#
# A turn: one shell call and its snapshot, in an empty workspace and in one of $FILES files (default
# 50,000). The time is the mean of one item's turns, after twenty that warm up.
#
# With CHECKPOINTS=false nothing is stored for forks, which shows what that costs. BACKENDS chooses
# among local, docker and podman.
#
# It needs python3. Containers need an engine at a unix:// DOCKER_HOST or CONTAINER_HOST with the
# image $IMAGE. By default that is one of those that .ci/engines makes.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"
items=${1:-200}
few=20
turns=120
files=${FILES:-50000}
image=${IMAGE:-evalpipe-test/python:1}
command='echo line >>notes'

# Runs $1 tasks with the sandbox profile $2, and the further line $3 in the case.
run_case() {
  write_case "$1"
  printf 'swarm: { agents: [{ id: dev, tools: [shell] }] }\n%s\n' "${3:-}" >>"$work/case/case.yaml"
  printf 'schema_version: 1\nsandbox_profiles: { default: %s }\n' "$2" >"$work/case/env.yaml"
  echo "{ sandbox: { capacity: ${capacity:-1} }, workers: { checkpoints: ${CHECKPOINTS:-true} } }" >"$work/settings.yaml"
  rm -rf "$work/results"
  timed "$evalpipe" run "$work/case" --model openai/m --concurrency 1 --out "$work/results" --run-id run \
    --settings "$work/settings.yaml"
}

# Prints the mean milliseconds between the last run's steps whose source is $1.
mean_interval() {
  python3 - "$work/results/run/trajectories.jsonl" "$1" "$few" <<'PYTHON'
import datetime, json, sys
times = sorted(
    datetime.datetime.fromisoformat(step["timestamp"].replace("Z", "+00:00")).timestamp()
    for line in open(sys.argv[1])
    for step in json.loads(line)["steps"]
    if step["source"] == sys.argv[2]
)[int(sys.argv[3]) :]
print(f"{1000 * (times[-1] - times[0]) / (len(times) - 1):.1f}")
PYTHON
}

# Prints the milliseconds of an item with the sandbox profile $1.
time_item() {
  OPENAI_BASE_URL=$item_model run_case $((items + few + 1)) "$1"
  mean_interval user
}

# Prints the milliseconds of a turn with the sandbox profile $1, among $2 files, 50 to a directory.
time_turn() {
  mkdir -p "$work/case"
  echo "for d in \$(seq $(($2 / 50))); do mkdir \$d; for f in \$(seq 50); do echo \$f >\$d/\$f; done; done" \
    >"$work/case/fill.sh"
  OPENAI_BASE_URL=$turn_model run_case 1 "$1" \
    'steps: [{ id: fill, type: run_code, script: fill.sh, interpreter: [sh] }, { id: work, type: run_agents }]'
  mean_interval agent
}

ratio() { awk "BEGIN { printf \"%.2f\", $1 / $2 }"; }

start_model --tool shell --tool-arguments "{\"command\": \"$command\"}" --tool-turns 3
item_model=$OPENAI_BASE_URL
start_model --tool shell --tool-arguments "{\"command\": \"$command\"}" --tool-turns "$turns"
turn_model=$OPENAI_BASE_URL

for backend in ${BACKENDS:-local docker podman}; do
  profile="{ backend: $backend, image: '$image' }"
  case $backend in
    local) profile='{ backend: local }' host= ;;
    docker) host=${DOCKER_HOST:-} ;;
    *) host=${CONTAINER_HOST:-} ;;
  esac
  if [[ $backend != local && $host != unix://* ]]; then
    printf '%-7s skipped: no variable names its socket\n' "$backend"
    continue
  fi
  item_ms=$(time_item "$profile")
  against=
  if [ "$host" ]; then
    bare_ms=$(timeout 1800 python3 "$root/benchmarks/bare_engine.py" "${host#unix://}" "$image" "$command" "$items")
    against=", $(ratio "$item_ms" "$bare_ms") times the bare engine calls ($bare_ms ms)"
  else
    against=" at capacity 1, $(capacity=null time_item "$profile") ms at the default"
  fi
  printf '%-7s %s ms an item%s\n' "$backend" "$item_ms" "$against"
  empty_ms=$(time_turn "$profile" 0)
  full_ms=$(time_turn "$profile" "$files")
  printf '%-7s %s ms a turn among %s files, %s times a turn among none (%s ms)\n' \
    "$backend" "$full_ms" "$files" "$(ratio "$full_ms" "$empty_ms")" "$empty_ms"
done
