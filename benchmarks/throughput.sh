#!/usr/bin/env bash
# Times whole runs, start-up included, against a loopback model with no latency.
#
#   benchmarks/throughput.sh [ITEMS...]        default: 10 10000 100000
#
# With PROMPTFOO set to promptfoo's executable, it is timed too, on the sizes up to 10,000. It sends
# an event even with telemetry off, so all then runs in a network namespace with only loopback.
# With CONSOLE=1, a headless Chromium keeps the live run's page open throughout.
# shellcheck source-path=SCRIPTDIR
if [ -n "${PROMPTFOO:-}" ] && [ -z "${ISOLATED:-}" ]; then
  "$(dirname "$0")/../evalpipe" --version >/dev/null || exit
  ISOLATED=1 exec unshare --net --map-root-user sh -c 'ip link set lo up; exec "$@"' - "$0" "$@"
fi
source "$(dirname "$0")/common.sh"
[ $# -gt 0 ] || set -- 10 10000 100000

time_promptfoo() {
  seq "$1" | sed 's/.*/{"vars": {"question": "Task &: what is six times seven?"}}/' >"$work/tests.jsonl"
  cat >"$work/promptfoo.yaml" <<YAML
prompts: ["{{question}}"]
providers: [{ id: "openai:chat:m", config: { apiBaseUrl: "$OPENAI_BASE_URL", apiKey: none } }]
defaultTest: { assert: [{ type: contains, value: "42" }] }
tests: file://tests.jsonl
YAML
  PROMPTFOO_CONFIG_DIR=$work/promptfoo PROMPTFOO_DISABLE_TELEMETRY=1 PROMPTFOO_DISABLE_UPDATE=1 \
    timed "$PROMPTFOO" eval -c "$work/promptfoo.yaml" -j 256 --no-cache --no-write --no-share --no-table -o "$work/out.jsonl"
  [ "$(wc -l <"$work/out.jsonl")" -eq "$1" ]
  rm "$work/out.jsonl"
  report promptfoo "$1"
}

open_console() {
  local link='' as_root=()
  [ "$(id -u)" -ne 0 ] || as_root=(--no-sandbox)
  for _ in $(seq 600); do
    link=$(sed -n 's/^Console: //p' "$work/err")
    [ -z "$link" ] || break
    sleep 0.2
  done
  exec chromium "${as_root[@]}" --headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --remote-debugging-port=0 \
    --user-data-dir="$(mktemp -d -p "$work")" "$link#/run/run" >/dev/null 2>&1
}

start_lean_model 0 0
for items in "$@"; do
  write_case "$items"
  : >"$work/err"
  if [ -n "${CONSOLE:-}" ]; then background open_console; fi
  timed "$evalpipe" run "$work/case" --model openai/m --concurrency 256 --out "$work/results" --run-id run
  [ "$(wc -l <"$work/results/run/results.jsonl")" -eq "$items" ]
  rm -r "$work/results"
  report evalpipe "$items"
  if [ -n "${PROMPTFOO:-}" ] && [ "$items" -le 10000 ]; then time_promptfoo "$items"; fi
done
