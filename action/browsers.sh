#!/usr/bin/env bash
# Installs each browser that the tabship of the given Python does not find.
#   browsers.sh PYTHON chromium,firefox,webkit
set -euo pipefail

python=$1

find_browser() {
  "$python" -c "import sys; from tabship.bundles.check.browsers import BROWSERS; BROWSERS[sys.argv[1]].find_program()" "$1"
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Ubuntu's Chromium and Firefox are snaps, which a container cannot run. GitHub's runners have another Firefox.
is_debian() {
  grep -qsx ID=debian /etc/os-release
}

packages=()
IFS=', ' read -ra browsers <<<"$2"
for browser in "${browsers[@]}"; do
  case $browser in
    chromium)
      if ! find_browser chromium 2>/dev/null; then
        ! is_debian && "$python" -m playwright install --with-deps --no-shell chromium || packages+=(chromium)
      fi
      ;;
    firefox)
      find_browser firefox 2>/dev/null || packages+=(firefox-esr)
      # Mesa gives it WebGPU in software.
      [[ $OSTYPE != linux* ]] || compgen -G '/usr/share/vulkan/icd.d/lvp_icd*' >/dev/null || packages+=(mesa-vulkan-drivers)
      ;;
    webkit) [[ $OSTYPE != linux* ]] || find_browser webkit 2>/dev/null || packages+=(webkit2gtk-driver xvfb) ;;
    *)
      echo "error: there is no browser '$browser'. Choose from: chromium, firefox, webkit." >&2
      exit 2
      ;;
  esac
done

if ((${#packages[@]})); then
  as_root apt-get update
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y "${packages[@]}"
  for browser in "${browsers[@]}"; do find_browser "$browser"; done
fi
