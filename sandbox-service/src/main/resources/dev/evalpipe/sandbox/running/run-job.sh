# shellcheck shell=sh
# The sandbox's side of PersistentShell, which sets $evalpipe_marker and then sends a call of
# evalpipe_command or evalpipe_script for each job. Every name has a prefix, because jobs run in
# subshells of this shell.

# An image's PATH may start with a directory that agents write to, such as a virtual environment's.
# evalpipe's own scripts take the system's programs first, and each command gets its PATH back.
# shellcheck disable=SC2034
evalpipe_command_path=$PATH
PATH=/usr/bin:/bin:$PATH
evalpipe_setsid=$(command -v setsid)

# Writes a signal into the job's output: the marker, a name in 10 columns, and a number in 10.
evalpipe_signal() {
  printf '%s%-10s%10d' "${evalpipe_marker:?}" "$1" "$2"
}

evalpipe_exited() {
  evalpipe_signal EXITED "$1"
  evalpipe_signal STDERR_END 0 >&2
}

# Runs the script $1 with the next $2 bytes of this shell's input, and reports how it ended.
evalpipe_execute() {
  if [ "$2" = 0 ]; then
    (eval "$1") </dev/null 3>&-
    evalpipe_exited $?
  else
    # If this shell ended with input unread, Podman would drop its last output, with the exit code.
    head -c "$2" | {
      (eval "$1") 3>&-
      evalpipe_exited $?
      LC_ALL=C exec cat >/dev/null 2>&1
    }
  fi
}

evalpipe_ready() {
  # Input that a job left unread must never be taken for the next job.
  [ "$1" = 0 ] || exit
  evalpipe_signal READY 0
  evalpipe_signal READY 0 >&2
}

# For a job that may leave background processes.
evalpipe_command() {
  evalpipe_signal STARTED $$
  # Each stream passes through a cat, which ends only when the job's background processes have closed
  # that stream too. Descriptor 3 carries the standard output past the first cat.
  { evalpipe_execute "$@" 2>&1 >&3 | LC_ALL=C cat >&2; } 3>&1 | LC_ALL=C cat
  # Without setsid, jobs share this shell's session, so killing a later one would hit the earlier
  # ones' processes too.
  [ "$evalpipe_setsid" ] || exit
  evalpipe_ready "$2"
}

# For one of evalpipe's own scripts, which leaves no process, and so writes straight to the streams.
evalpipe_script() {
  evalpipe_signal STARTED $$
  evalpipe_execute "$@"
  evalpipe_ready "$2"
}
