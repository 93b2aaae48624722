# A container's first process. It ends the container $1 seconds after the last USR1, so the
# container goes even if evalpipe is dead. On USR2 it kills all else, without starting a process.
# Nothing inside a container can kill its first process, and while it waits it reaps orphans.
exec >/dev/null 2>&1
seconds=$1
# Not empty, which BusyBox's kill takes for this process's group.
sleeper=none
now() { read -r up idle </proc/uptime; up=${up%.*}; }
renew() { now; end=$((up + seconds)); }
kill_all() {
  kill -STOP -1
  for entry in /proc/[0-9]*; do
    case ${entry#/proc/} in 1 | "$sleeper") ;; *) kill -9 "${entry#/proc/}" ;; esac
  done
  kill -CONT "$sleeper"
}
trap '' INT
trap renew USR1
trap kill_all USR2
renew
while now; [ "$up" -le "$end" ]; do
  # Through command and eval, a fork that fails does not end this shell.
  kill -0 "$sleeper" || { command eval 'sleep $((end - up + 1)) &'; sleeper=${!:-none}; }
  wait "$sleeper"
done
