# shellcheck shell=sh disable=SC2123
# A container's first process, which nothing inside can kill. While it waits, it reaps orphans.
PATH=/.evalpipe
exec >/dev/null 2>&1
trap '' INT
echo >/dev/.evalpipe-idle
# Through command and eval, a fork that fails does not end this shell.
while :; do
  command eval 'sleep 86400 &'
  wait
done
