# shellcheck shell=sh
# Prepares a new ROCK container, and prints three lines: what it can enforce, the image's working
# directory, and the image's PATH. Running it again changes nothing.
#
# $1 is the text of streams.sh, $2 that of isolate.sh, and $3 the options of setpriv that confine a
# command. The rest are the arguments of isolate.sh.
home=/dev/evalpipe
tools=$home-tools
image_path=$PATH
PATH=/usr/sbin:/usr/bin:/sbin:/bin:$PATH

refuse() {
  echo "$1"
  exit 0
}

needed='base64 cat dd env grep mkdir mkfifo mv rm setsid sh sleep tar timeout'
for program in $needed cp id ln readlink; do
  command -v "$program" >/dev/null || refuse "it lacks the program $program. Add that to the image"
done
[ "$(id -u)" = 0 ] ||
  refuse "ROCK runs everything as the image's user, who is not root. End its Dockerfile with USER root, and give the agent an os_user"

if mkdir -m 700 $home 2>/dev/null; then
  # Streams and files go through copies of these programs, since the agent may replace the image's.
  mkdir $tools
  for program in $needed chroot mount nsenter setpriv unshare; do
    for directory in /usr/sbin /usr/bin /sbin /bin; do
      [ -x "$directory/$program" ] || continue
      file=$(readlink -f "$directory/$program")
      [ -e "$tools/${file##*/}" ] || cp "$file" $tools
      [ -e "$tools/$program" ] || ln -s "${file##*/}" "$tools/$program"
      break
    done
  done
  printf %s "$1" >$home/streams.sh
  printf %s "$2" >$home/isolate.sh
  # shellcheck disable=SC2086
  if setpriv $3 true 2>/dev/null; then echo "$3"; fi >$home/confinement
  echo /proc/[0-9]* >$home/own-processes
  shift 3
  unshare='unshare --pid --mount --uts --fork'
  if command -v nsenter >/dev/null && $unshare mount -t proc proc /proc 2>/dev/null; then
    : >$home/isolated
  else
    unshare=
  fi
  # The second setsid forks. With & the process would ignore SIGINT, and so would its children.
  # shellcheck disable=SC2016,SC2086
  setsid setsid sh -c '"$@"; : >"$0/init"; : >"$0/ended"' $home $unshare sh $home/isolate.sh "$@" \
    </dev/null >$home/log 2>&1
fi

until [ -s $home/init ] || [ -e $home/ended ]; do sleep 0.02; done
[ -s $home/init ] || refuse "it could not be set up: $(cat $home/log)"
printf ready
[ ! -e $home/isolated ] || printf ' isolated'
[ ! -s $home/confinement ] || printf ' confined'
printf '\n%s\n%s\n' "$(pwd)" "$image_path"
