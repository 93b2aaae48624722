# shellcheck shell=sh
# Waits until the image's entry point has run init.sh. One that never does gets ten seconds.
for _ in $(seq 100); do
  [ ! -e /dev/.evalpipe-idle ] || break
  sleep 0.1
done
