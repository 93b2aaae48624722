#!/usr/bin/env bash
# How busy a run keeps a model that takes 1 s a call, at concurrency 1,000: first with equal calls,
# then with one call in a hundred taking 50 times as long.
#
#   benchmarks/busy.sh [ITEMS]        default: 20000
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"
items=${1:-20000}
write_case "$items"

for slow_every in 0 100; do
  start_lean_model 1000 "$slow_every"
  timed "$evalpipe" run "$work/case" --model openai/m --concurrency 1000 --out "$work/results"
  report "slow:$slow_every" "$items"
  curl -sS "$model_url/stats" | python3 -c '
import json, sys
load = json.load(sys.stdin)
share = load["busy_seconds_at_last"] / (load["last_millis"] - load["first_millis"])
print(f"           {share:.1%} of the slots were busy, from the first request to the last")'
done
