# shellcheck shell=sh
# Becomes the sandbox's first process: the script $1, with the token $2 and a time to live of $3
# seconds. The other arguments are the read-only directories.
#
# Where it can, set-up.sh starts this in new namespaces. A command then sees neither ROCK's server
# in the container nor its files, so `kill -9 -1` or `rm -rf /tmp/*` does not end the sandbox.
set -e
home=/dev/evalpipe
init=$1 token=$2 seconds=$3
shift 3
# Until /proc is mounted again, this is the process id that the container knows.
read -r pid _ </proc/self/stat
exec 3>$home/init

if [ -e $home/isolated ]; then
  mount -t proc proc /proc
  hostname "$token" 2>/dev/null || echo "$token" >/proc/sys/kernel/hostname
  echo "127.0.1.1 $token" >>/etc/hosts
  mkdir -m 1777 /tmp/.evalpipe
  # Without -x, which BusyBox lacks, what ROCK mounts deeper in /tmp would be copied too.
  for entry in /tmp/* /tmp/.[!.]*; do
    case ${entry#/tmp/} in
      .evalpipe | miniforge | local_files | docker_run*.sh | rocklet-venv) ;;
      *) [ ! -e "$entry" ] || cp -ax "$entry" /tmp/.evalpipe || cp -a "$entry" /tmp/.evalpipe ;;
    esac
  done
  mount --bind /tmp/.evalpipe /tmp
  # ROCK's logs hold the input and output of every command.
  for hidden in $home /data/logs ${ROCK_LOGGING_PATH:+"$ROCK_LOGGING_PATH"}; do
    [ ! -d "$hidden" ] || mount -t tmpfs tmpfs "$hidden"
  done
  for directory in $home-tools "$@"; do
    mkdir -p "$directory"
    mount --bind "$directory" "$directory"
    mount -o remount,bind,ro "$directory"
  done
fi

cd /
echo "$pid" >&3
exec sh -c "$init" "$token" "$seconds" 3>&-
