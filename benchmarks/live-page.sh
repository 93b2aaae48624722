#!/usr/bin/env bash
# Measures what an open page costs a run: the CPU seconds of `evalpipe run` with no page, and with
# each live page open in Chromium. The browser's own CPU is not counted. It needs chromium.
#
#   benchmarks/live-page.sh [ITEMS] [ROUNDS]
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"
items=${1:-300000}
rounds=${2:-3}

# Waits for the run to print its link, and keeps that page open until it is killed.
open_page() {
  local link=
  for _ in $(seq 600); do
    link=$(grep -ohs -m1 'http://127[^ #]*' "$work/err" "$work/out" | head -1) || true
    if [ -n "$link" ] && [ -e "$work/results/r/run_manifest.json" ]; then break; fi
    sleep 0.1
  done
  exec chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
    --remote-debugging-port=0 --user-data-dir="$work/chromium" "$link#/run/r$1" &>/dev/null
}

# Runs the case once with each of the pages, and once with none.
measure() {
  local name=$1 page
  shift
  for page in none "$@"; do
    rm -rf "$work/results" "$work/out" "$work/err"
    if [ "$page" != none ]; then background open_page "$page"; fi
    timed "$evalpipe" run "$work/case" --model openai/m --concurrency 256 --out "$work/results" --run-id r
    if [ "$page" != none ]; then
      kill "${started[-1]}"
      wait "${started[-1]}" || true
    fi
    printf '%-8s %-10s %7s s wall %7s s CPU\n' "$name" "$page" "$wall" "$cpu"
  done
}

write_case "$items"
start_model
for _ in $(seq "$rounds"); do measure replies / /running /items; done

write_case 256
cat >>"$work/case/case.yaml" <<YAML
swarm:
  default_sandbox: none
  agents: [{ id: ann, tools: [send_message] }, { id: bob, tools: [send_message] }]
  channels: [{ id: talk, members: [ann, bob] }]
  limits: { max_turns: 200 }
YAML
start_model --tool send_message --tool-turns 200 --latency-ms 100 \
  --tool-arguments "{\"text\": \"$(printf 'It is your turn to speak. %.0s' {1..10})\"}"
for _ in $(seq "$rounds"); do measure agents /running /items/0; done
