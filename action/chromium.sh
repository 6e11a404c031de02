#!/usr/bin/env bash
# Installs Chromium, unless the tabship of the given Python finds one.
#   chromium.sh PYTHON
set -euo pipefail

python=$1

find_chromium() {
  "$python" -c "from tabship.bundles.check.browsers.chromium import find_program; find_program()"
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

if ! find_chromium 2>/dev/null; then
  if ! "$python" -m playwright install --with-deps --no-shell chromium; then
    as_root apt-get update
    as_root apt-get install -y chromium
  fi
  find_chromium
fi
