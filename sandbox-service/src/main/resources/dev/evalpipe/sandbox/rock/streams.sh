# shellcheck shell=sh
# Gives processes standard streams that outlast ROCK's calls. Each call that RockChannel makes reads
# this file, and then runs some of its functions. Any of them may be repeated with no further effect.
#
# A process has a directory, in which each stream is a series of numbered files: in.0, out.0, err.0
# and so on. An empty file ends its stream. A line in the pipe input-signal or output-signal wakes
# whoever waits for the next file.
home=/dev/evalpipe
PATH=$home-tools:$PATH
read -r init <$home/init
enter=
[ ! -e $home/isolated ] || enter="nsenter -t $init -m -u -p -F"

# Makes the directory of the process $1 the current one.
attach() {
  [ -p "$home/$1/output-signal" ] || {
    mkdir -p "$home/$1" && mkfifo "$home/$1/input-signal" "$home/$1/output-signal"
  }
  cd "$home/$1" && [ -p input-signal ] || exit
  exec 4<>input-signal 5<>output-signal
}

# Starts the process $1, unless that was done before. The other arguments are those of `run`.
launch() {
  mkdir launched 2>/dev/null || return 0
  # shellcheck disable=SC2016
  setsid setsid sh -c '. "$0"; serve "$@"' $home/streams.sh "$@" </dev/null >/dev/null 2>&1 || exit
}

# Adds the input file number $1. Its content is the uploaded file $2, or else the base64 text $3.
put() {
  if was_read "$1"; then
    rm -f "$2"
  elif [ "$2" ]; then
    [ ! -e "$2" ] || mv "$2" "in.$1" || exit
  else
    printf %s "$3" | base64 -d >"in.part$$" && mv "in.part$$" "in.$1" || exit
  fi
  echo >&4
}

# Waits up to $2 seconds for the process to read the input file number $1, and prints if it has not.
await_read() {
  tries=$(($2 * 10))
  until was_read "$1"; do
    [ $((tries -= 1)) -ge 0 ] || { echo unread && return; }
    sleep 0.1
  done
}

# Prints the output from the files out.$1 and err.$2 on, having waited up to $4 seconds for some.
# $3 is the exit status, if the caller knows it. See ProcessOutput for the format.
collect() {
  discard out "$1"
  discard err "$2"
  # A call whose connection broke may still be waiting. It passes its signal on, and ends.
  echo $$ >reader
  while [ ! -e "out.$(($1 + 1))" ] && [ ! -e "err.$(($2 + 1))" ] && { [ "$3" ] || [ ! -s status ]; }; do
    timeout "$4" dd bs=4096 count=1 <&5 >/dev/null 2>&1 || {
      # These are the statuses of GNU's and BusyBox's timeout when the time is up.
      case $? in 124 | 143) ;; *) exit ;; esac
      [ ! -s pid ] || [ -s status ] || { read -r server <pid && kill -0 "$server"; } || exit
      break
    }
    read -r latest <reader
    [ "$latest" = $$ ] || {
      echo >&5
      break
    }
  done
  # Waiting until the output pauses lets one call carry a short command from its start to its end.
  seen=
  for _ in 1 2 3 4 5 6; do
    [ "$seen" != "$(echo out.* err.*)" ] || break
    seen=$(echo out.* err.*)
    sleep 0.025
  done
  print_files out "$1"
  print_files err "$2"
  code=
  [ ! -s status ] || read -r code <status
  kills=0
  for events in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
    [ ! -r $events ] || while read -r name count; do [ "$name" != oom_kill ] || kills=$count; done <$events
  done
  echo "$code;$kills"
}

# Ends the input of each named process, and drops its output from now on.
detach() {
  for process; do
    (attach "$process" && mkdir -p launched && : >detached && echo >&4 && rm -f in.* out.* err.*)
  done
}

renew() {
  kill -USR1 "$init"
}

kill_all() {
  if [ "$enter" ]; then
    $enter sh -c '(kill -9 -1); exit 0'
    return
  fi
  read -r spared <$home/own-processes
  for _ in 1 2 3; do
    for entry in /proc/[0-9]*; do
      case " $spared " in *" $entry "*) continue ;; esac
      grep -qs EVALPIPE_STREAMS= "$entry/environ" || kill -9 "${entry#/proc/}" 2>/dev/null
    done
  done
  return 0
}

was_read() {
  fed=0
  [ ! -s inputs-read ] || read -r fed <inputs-read
  [ "${fed:-0}" -gt "$1" ]
}

discard() {
  n=$2 files=''
  while [ -e "$1.$((n -= 1))" ]; do files="$files $1.$n"; done
  # shellcheck disable=SC2086
  [ -z "$files" ] || rm -f $files
}

# A file is complete once the next one exists.
print_files() {
  n=$2 files='' ended=''
  while [ -e "$1.$((n + 1))" ]; do
    [ -s "$1.$n" ] || ended=ended
    files="$files $1.$n" n=$((n + 1))
  done
  # shellcheck disable=SC2086
  [ -z "$files" ] || { cat $files || kill $$; } | base64 || exit
  printf ';%s;%s;' "$n" "$ended"
}

serve() {
  attach "$1"
  shift
  echo $$ >pid
  feed | {
    {
      (run "$@") 4>&- 5>&-
      echo $? >status
      echo >&5
    } 2>&1 >&3 3>&- | store err
  } 3>&1 | store out
}

feed() {
  n=0
  while :; do
    until [ -e in.$n ] || [ -e detached ]; do read -r _ <&4; done
    [ -s in.$n ] || return
    cat in.$n
    echo $((n + 1)) >inputs-read
    rm -f in.$n
    n=$((n + 1))
  done
}

# The process is held up while 32 files of a stream, or 2 MiB, have not been collected.
store() {
  n=0 size=1
  while [ "$size" ]; do
    while [ -e "$1.$((n - 32))" ] && [ ! -e detached ]; do sleep 0.05; done
    [ ! -e detached ] || { rm -f "$1".* && exec cat >/dev/null; }
    dd bs=65536 count=1 >>"$1.$n"
    [ -s "$1.$n" ] || size=
    n=$((n + 1))
    : >"$1.$n"
    echo >&5
  done
}

# Runs the script $2 as the user $1. Variables in the form NAME=VALUE follow, and then the shell to
# run it with. The empty user is root with all of the container's privileges.
run() {
  user=$1 script=$2
  shift 2
  confinement='' switch=''
  [ -z "$user" ] || read -r confinement <$home/confinement
  case $user in '' | 0) ;; *) look_up "$user" ;; esac
  # The shell between is needed because only its children are in the namespace of process ids.
  # shellcheck disable=SC2016,SC2086
  exec $enter sh -c 'cd /; exec 3>&2 2>/dev/null; ("$@" 2>&3 3>&-); exit' sh setsid \
    ${confinement:+setpriv $confinement} $switch env -u EVALPIPE_STREAMS "$@" -c "$script"
}

# Sets $switch to the command that changes to the user $1, which is NAME or ID, and perhaps :GROUP.
look_up() {
  id=${1%%:*} group=0 groups=--clear-groups HOME=/
  while IFS=: read -r name _ number its_group _ directory _; do
    case $id in "$name" | "$number")
      id=$number group=$its_group groups=--init-groups HOME=$directory
      break
      ;;
    esac
  done </etc/passwd
  case $1 in *:*) group=${1#*:} ;; esac
  case $id in *[!0-9]*) echo "there is no user $1" >&2 && exit 126 ;; esac
  export HOME
  switch="setpriv --reuid=$id --regid=$group $groups"
  command -v setpriv >/dev/null || switch="chroot --userspec=$id:$group /"
}
