# shellcheck shell=bash disable=SC2034,SC2154  # Variables are shared with the script that sources this file.
# The options of `engine.sh start`.

# Sets hidden, group and engine_arguments, and loads the flavour's install_engine and serve.
parse_options() {
  local flavour=debian
  hidden=() group='' engine_arguments=()
  while [ $# -gt 0 ] && [ "$1" != -- ]; do
    [ $# -ge 2 ] || usage
    case $1 in
      --flavour) flavour=$2 ;;
      --hide) hidden+=("$(hideable "$2")") ;;
      --group) group=$2 ;;
      *) usage ;;
    esac
    shift 2
  done
  engine_arguments=("${@:2}")

  [[ $group =~ ^[0-9]*$ ]] || getent group "$group" >/dev/null || die "there is no group '$group'"
  case $flavour in
    debian | containerd | podman) ;;
    *) die "unknown flavour '$flavour'; choose debian, containerd or podman" ;;
  esac
  # shellcheck source=/dev/null
  . "$(dirname "${BASH_SOURCE[0]}")/../flavours/$flavour.sh"
}

hideable() {
  local folder
  # Options are kept for restarts, which may happen in another working directory.
  [[ $1 == /* && -d $1 ]] || die "--hide needs the absolute path of a folder that exists, not '$1'"
  folder=$(realpath -- "$1")
  [[ $dir/ != "${folder%/}"/* ]] || die "cannot hide $folder: the engine's own folder is inside it"
  printf %s "$folder"
}
