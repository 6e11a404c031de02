#!/usr/bin/env bash
# The GitHub Action's work, which any other CI system can run too. docs/guide/ci.md lists the variables.
#   run.sh [install] [build] [publish]    By default, all three.
set -euo pipefail

repository=$(cd "$(dirname "$0")/.." && pwd)
home=${TABSHIP_HOME:-$PWD/.tabship}
venv=${TABSHIP_VENV:-$home/venv}
name=${TABSHIP_NAME:-model}
if [[ ! $name =~ ^[[:alnum:]][[:alnum:]_.-]*$ || $name == venv ]]; then
  echo "error: the name '$name' cannot name a folder and an artifact. Use letters, digits, '.', '_' and '-'." >&2
  exit 2
fi
site=$home/$name/site
work=$home/$name/work
cache=$home/$name/cache
artifact=$home/$name/artifact

case ${TABSHIP_EXPOSE_CASES:-false} in
  true) ;;
  false) export TABSHIP_HIDE_CASES=1 ;;
  *)
    echo "error: expose-cases is '$TABSHIP_EXPOSE_CASES'. Write true or false." >&2
    exit 2
    ;;
esac

if [[ ! ${TABSHIP_OPTIMUM:-false} =~ ^(true|false)$ ]]; then
  echo "error: optimum is '$TABSHIP_OPTIMUM'. Write true or false." >&2
  exit 2
fi

# Only tabship itself gets the token, and nothing that runs while packages are installed.
token=${TABSHIP_HF_TOKEN:-${HF_TOKEN:-}}
unset TABSHIP_HF_TOKEN HF_TOKEN

set_output() {
  echo "$1=$2" >>"${GITHUB_OUTPUT:-/dev/stderr}"
}

# The first argument holds more of them, one a line, to go after the others.
run_tabship() {
  local more=() line
  while read -r line; do
    line=${line%$'\r'}
    [[ -z $line ]] || more+=("$line")
  done <<<"$1"
  shift
  HF_TOKEN=$token "$venv/bin/tabship" "$@" ${more[@]+"${more[@]}"}
}

step_install() {
  local extra="" constraints=constraints.txt
  if [[ ${TABSHIP_OPTIMUM:-false} == true ]]; then
    extra="[optimum]" constraints=constraints-optimum.txt
  fi
  "${PYTHON:-python3}" -m venv "$venv"
  "$venv/bin/pip" install --quiet uv
  # On Linux, pip would fetch several gigabytes of CUDA with torch.
  "$venv/bin/uv" pip install --quiet --no-cache --python "$venv/bin/python" "${TABSHIP_TORCH:---torch-backend=cpu}" \
    --constraint "$repository/$constraints" "$repository$extra"
  "$repository/action/browsers.sh" "$venv/bin/python" "${TABSHIP_BROWSERS:-chromium}"
}

keep() {
  "$venv/bin/python" "$repository/action/keep.py" "$@"
}

step_build() {
  [[ -d $work/export ]] || keep answers "$cache" "$work/export"
  rm -rf "$work/reports" "$artifact"
  mkdir -p "$home/$name"
  echo '*' >"$home/$name/.gitignore"
  local status=0
  run_tabship "${TABSHIP_FLAGS:-}" build ${TABSHIP_SOURCE:+"$TABSHIP_SOURCE"} \
    ${TABSHIP_CONFIG:+--config "$TABSHIP_CONFIG"} ${TABSHIP_BROWSERS:+--browser "$TABSHIP_BROWSERS"} \
    --out "$site" --work "$work" || status=$?
  rm -rf "$cache"
  keep answers "$work/export" "$cache"
  [[ ! -d $cache ]] || set_output cache "$cache"
  if [[ -d $work/reports ]]; then
    keep reports "$work/reports" "$artifact"
    set_output reports "$work/reports"
    set_output artifact "$artifact"
  fi
  ((status == 0)) || exit "$status"
  set_output site "$site"
}

step_publish() {
  [[ -z ${TABSHIP_SPACE:-} ]] || run_tabship "${TABSHIP_PUBLISH_FLAGS:-}" publish "$site" --space "$TABSHIP_SPACE" \
    ${TABSHIP_BROWSERS:+--browser "$TABSHIP_BROWSERS"}
}

(($#)) || set -- install build publish
for step in "$@"; do
  case $step in
    install) step_install ;;
    build) step_build ;;
    publish) step_publish ;;
    *)
      echo "error: there is no step '$step'. Choose from: install, build, publish." >&2
      exit 2
      ;;
  esac
done
