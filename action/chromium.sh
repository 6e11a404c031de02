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
  # Debian packages a Chromium of its own. Ubuntu's is a snap, which a container cannot run.
  if grep -qsx ID=debian /etc/os-release || ! "$python" -m playwright install --with-deps --no-shell chromium; then
    as_root apt-get update
    as_root apt-get install -y chromium
  fi
  find_chromium
fi
