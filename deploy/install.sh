#!/bin/sh
# Installs or upgrades weftscan from this checkout, or from the wheel given. Run it as root, as often as you like:
# it keeps the settings and the data. With DESTDIR set it only lays the files out under that folder.
set -eu
umask 022

deploy=$(cd "$(dirname "$0")" && pwd)
package=${1:-$deploy/..}
root=${DESTDIR:-}
prefix=$root/opt/weftscan
settings=$root/etc/weftscan/weftscan.toml

if [ -z "$root" ] && [ "$(id -u)" != 0 ]; then
    echo "install.sh: run it as root" >&2
    exit 2
fi

# The new version is built beside the one in use and switched to at the end, so a failure changes nothing.
mkdir -p "$prefix-versions"
fresh=$(mktemp -d "$prefix-versions/XXXXXXXX")
trap 'rm -rf "$fresh"' EXIT
chmod 755 "$fresh"
"${PYTHON:-python3}" -m venv "$fresh"
"$fresh/bin/pip" install --quiet --constraint "$deploy/../constraints.txt" "$package"

install -D -m 644 -t "$root/etc/systemd/system" "$deploy"/systemd/*.service
install -D -m 644 -t "$root/etc/sysctl.d" "$deploy/network/60-weftscan.conf"
mkdir -p "$(dirname "$settings")"
if [ ! -e "$settings" ]; then
    "$fresh/bin/weftscan" config "$settings"
    chmod 640 "$settings"
fi

previous=$(readlink "$prefix" || true)
ln -sfn "weftscan-versions/${fresh##*/}" "$prefix"
trap - EXIT

if [ -z "$root" ]; then
    id weftscan >/dev/null 2>&1 ||
        useradd --system --user-group --home-dir /var/lib/weftscan --shell /usr/sbin/nologin weftscan
    chgrp -R weftscan /etc/weftscan
    chmod -R g+rX /etc/weftscan
    install -d -o weftscan -g weftscan -m 750 /var/lib/weftscan
    ln -sfn "$prefix/bin/weftscan" /usr/local/bin/weftscan
    sysctl --quiet --load /etc/sysctl.d/60-weftscan.conf
    systemctl daemon-reload
    systemctl try-restart weftscan.service 'weftscan-worker@*.service'
fi

# The version before this one stays, to go back to.
for version in "$prefix-versions"/*; do
    case ${version##*/} in
    "${fresh##*/}" | "${previous##*/}") ;;
    *) rm -rf "$version" ;;
    esac
done
echo "Installed. Check $settings, then: systemctl enable --now weftscan"
