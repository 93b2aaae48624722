# shellcheck shell=sh disable=SC2016
# Runs the script on the first line of its input as the user $1, which Kubernetes' exec cannot do.
# It then prints the marker $2 and the exit code, since an exec lasts until even the background
# processes have closed its streams. The script inherits this shell's variables, so it sets none but
# those with a prefix.

# Prints field $3 of the entry in the file $1 whose name or number is $2.
evalpipe_field() {
  /.evalpipe/awk -F: -v key="$2" -v n="$3" '$1 == key || $3 == key { print $n; exit }' "$1" 2>/dev/null
}

evalpipe_run() {
  [ "$1" != 0 ] || exec /bin/sh -c "$2"
  evalpipe_user=${1%%:*}
  evalpipe_name=$(evalpipe_field /etc/passwd "$evalpipe_user" 1)
  evalpipe_uid=$(evalpipe_field /etc/passwd "$evalpipe_user" 3)
  evalpipe_usual_gid=$(evalpipe_field /etc/passwd "$evalpipe_user" 4)
  evalpipe_gid=$evalpipe_usual_gid
  case $1 in *:*)
    evalpipe_gid=$(evalpipe_field /etc/group "${1#*:}" 3)
    evalpipe_gid=${evalpipe_gid:-${1#*:}}
    ;;
  esac
  # Unless the image or the profile sets HOME, the runtime has set it to root's.
  if [ "$HOME" = "$(evalpipe_field /etc/passwd 0 6)" ]; then
    HOME=$(evalpipe_field /etc/passwd "$evalpipe_user" 6)
    HOME=${HOME:-/}
  fi
  # su adds the user's other groups, but needs a name.
  if [ "$evalpipe_name" ] && [ "$evalpipe_gid" = "$evalpipe_usual_gid" ]; then
    exec /.evalpipe/su -m -s /bin/sh -c "$2" "$evalpipe_name"
  fi
  exec /.evalpipe/nsenter -S "${evalpipe_uid:-$evalpipe_user}" -G "${evalpipe_gid:-0}" /bin/sh -c "$2"
}

IFS= read -r evalpipe_script || exit
# This shell's own messages, such as "Killed", are no part of the script's output.
exec 3>&2 2>/dev/null
(exec 2>&3 3>&-; evalpipe_run "$1" "$(printf %b "$evalpipe_script")")
set -- "$2" $?
printf '\001%s%03d' "$1" "$2" >&3
exit "$2"
