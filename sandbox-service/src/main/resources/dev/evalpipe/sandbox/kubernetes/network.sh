# shellcheck shell=sh
# Tries port $3 of the address $2 until it is $1, "open" or "closed". After $4 seconds it exits with 3.
end=$(($(date +%s) + $4))
while :; do
  if nc -w 1 "$2" "$3" </dev/null >/dev/null 2>&1; then found=open; else found=closed; fi
  [ "$found" != "$1" ] || exit 0
  [ "$(date +%s)" -le "$end" ] || exit 3
  sleep 0.1
done
