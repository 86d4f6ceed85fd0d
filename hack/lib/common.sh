# shellcheck shell=bash
# Sourced by every script in hack/. They keep to bash 3.2, which is what a Mac has.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)

say() { printf '%s\n' "$*" >&2; }
die() {
  say "$*"
  exit 1
}
have() { command -v "$1" >/dev/null; }
is_root() { [[ $EUID == 0 ]]; }
docker_answers() { have docker && docker info &>/dev/null; }

# Whether the engine runs on this very system, and not in a virtual machine or in a WSL2 distribution of its own.
engine_is_here() {
  local engine
  engine=$(docker info --format '{{.Name}} {{.OperatingSystem}}')
  [[ $(uname) == Linux && $engine == "$(uname -n) "* && ${engine#* } != *Desktop* ]]
}

# Whether every tool can be installed on this machine, and has a route from it to a container's address.
suits_docker() {
  [[ $(uname -m) == x86_64 ]] && have apt-get && engine_is_here &&
    [[ $(docker info --format '{{.SecurityOptions}}') != *rootless* ]]
}

# prefer_toolbox ARGUMENT...: starts the calling script anew in hack/toolbox, on a machine that needs it.
prefer_toolbox() {
  if [[ -z ${OUTBOX_RELAY_TOOLBOX:-} ]] && docker_answers && ! suits_docker; then
    exec "$root/hack/toolbox" "$root/hack/${0##*/}" ${1+"$@"}
  fi
}

# use TOOL...: installs the tools if need be, and puts them first on PATH.
use() {
  local bins
  bins=$("$root/hack/tools" "$@") || exit
  export PATH=$bins:$PATH
}

# lock FILE: held on descriptor 9 until this shell ends. A daemon must be started with 9>&-.
lock() {
  mkdir -p "$(dirname "$1")"
  exec 9>"$1"
  if have flock; then flock 9; fi
}

# quietly LOG COMMAND...: shows the command's output only if it fails.
quietly() {
  local log=$1
  shift
  "$@" &>"$log" && return
  tail -n 30 "$log" >&2
  die "Failed: $*"
}

# await WHAT LOG COMMAND...: repeats the command until it succeeds, for three minutes at most.
await() {
  local what=$1 log=$2 deadline=$((SECONDS + 180))
  shift 2
  until "$@" &>/dev/null; do
    if ((SECONDS > deadline)); then
      tail -n 30 "$log" >&2
      die "Timed out waiting for $what."
    fi
    sleep 0.3
  done
}

listening() { (exec 3<>"/dev/tcp/$1/$2") 2>/dev/null; }

# Below the ephemeral range, so that no outgoing connection takes the port before its server does.
free_port() {
  local port
  while port=$((10000 + RANDOM % 10000)) && listening 127.0.0.1 $port; do :; done
  echo $port
}

random_hex() { od -An -N"$1" -tx1 /dev/urandom | tr -d ' \n'; }

# PostgreSQL refuses to run as root.
unprivileged() {
  if is_root; then (cd / && exec setpriv --reuid=65534 --regid=65534 --clear-groups "$@"); else "$@"; fi
}

# node_is_at_least MAJOR MINOR
node_is_at_least() {
  [[ $(node --version 2>/dev/null) =~ ^v([0-9]+)\.([0-9]+) ]] &&
    ((BASH_REMATCH[1] > $1 || (BASH_REMATCH[1] == $1 && BASH_REMATCH[2] >= $2)))
}

install_packages() {
  local installed=$root/node_modules/.package-lock.json how
  if [[ ! -e $installed ]]; then
    how=(ci)
  elif [[ $root/package-lock.json -nt $installed ]]; then
    how=(install --no-save)
  else
    return 0
  fi
  say "Installing npm packages"
  mkdir -p "$root/.cache"
  (cd "$root" && quietly .cache/npm.log npm "${how[@]}" --ignore-scripts --no-audit --no-fund)
  touch "$installed"
}
