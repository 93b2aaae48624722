#!/usr/bin/env bash
# Times the console in Chromium, from a freshly started `evalpipe view`: on a run of 100,000 replies
# of about 2,000 tokens (2 GB), and on a transcript of 500 turns. Then it measures what an open page
# costs a live run. It needs chromium, chromedriver and Node.js.
#
#   benchmarks/console.sh [DIR]        with DIR, the two runs are kept there for the next time
#   LIVE_ITEMS=30000 ROUNDS=3          the size of each live run, and how often each is made
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"
runs=${1:-$work/results}

is_done() {
  grep -qs '"state" *: *"done"' "$runs/$1/run_manifest.json"
}

# Prints Markdown with formulas, as the inside of a JSON string. A step is about 40 tokens.
steps() {
  local step='**Next**, write the \"product\" as a sum, so that \\( 6 \\times 7 = \\sum_{k=1}^{6} 7 \\)'
  step+=' — a naïve check of it follows.\n\n\\[ \\frac{6 \\cdot 7}{2} = 21 \\]\n\n'
  for _ in $(seq "$1"); do printf %s "$step"; done
}

# Runs the case as $1, on a model with the script $2.
make_run() {
  echo "scripts: [$2]" >"$work/model.yaml"
  timed "$evalpipe" run "$work/case" --model "scripted/$work/model.yaml" --concurrency 256 \
    --out "$runs" --run-id "$1"
}

browse() {
  timeout 600 node "$root/benchmarks/console.mjs" "http://127.0.0.1:$port" "$@"
}

if ! is_done large; then
  write_case 100000
  sed -i '0~4s/"42"/"41"/' "$work/case/data.jsonl"
  make_run large "{replies: [{text: \"$(steps 54)The answer is \\\\boxed{42}.\"}]}"
fi
if ! is_done long; then
  write_case 1
  cat >>"$work/case/case.yaml" <<YAML
swarm:
  default_sandbox: none
  agents: [{ id: ann, tools: [send_message] }, { id: bob, tools: [send_message] }]
  channels: [{ id: talk, members: [ann, bob] }]
  limits: { max_turns: 500 }
YAML
  call='{name: send_message, arguments: {text: It is your turn to speak.}}'
  make_run long "{loop: true, replies: [{text: \"$(steps 10)\", tool_calls: [$call]}]}"
fi

background "$evalpipe" view "$runs" >"$work/link" 2>/dev/null
view=${started[-1]}
TMPDIR=$work background chromedriver --port=0 >"$work/driver"
for _ in $(seq 600); do
  if [ -s "$work/link" ] && grep -q successfully "$work/driver"; then break; fi
  sleep 0.1
done
port=$(sed -n 's/.*successfully on port \([0-9]*\).*/\1/p' "$work/driver")
browse read "$(cat "$work/link")"
awk '/VmHWM/ { printf "%-24s %d MB\n", "peak memory", $2 / 1024 }' "/proc/$view/status"

# The browser runs beside every run, and opens the run's link unless the page is "none".
items=${LIVE_ITEMS:-30000}
write_case "$items"
start_model --latency-ms 200
for _ in $(seq "${ROUNDS:-3}"); do
  for page in none overview items running; do
    rm -rf "$work/live" "$work/err" "$work/time"
    exec {ready}< <(browse watch "$page" "$work/err" "$work/time")
    read -r _ <&"$ready"
    timed "$evalpipe" run "$work/case" --model openai/m --concurrency 256 --out "$work/live" --run-id live
    read -r _ <&"$ready"
    exec {ready}<&-
    echo "$page $wall $cpu" >>"$work/live-times"
  done
done
echo "A live run of $items items, the quickest of each:"
sort -k2n "$work/live-times" | awk '
  !($1 in wall) { wall[$1] = $2; cpu[$1] = $3 }
  END {
    for (i = 1; i <= split("none overview items running", pages); i++) {
      page = pages[i]
      printf "%-24s %.1f s (%+.1f%%), CPU %.1f s (%+.1f%%)\n", "open page: " page,
        wall[page], 100 * (wall[page] / wall["none"] - 1), cpu[page], 100 * (cpu[page] / cpu["none"] - 1)
    }
  }'
