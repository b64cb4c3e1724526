#!/bin/sh
# Installs or upgrades weftscan from this checkout, or from the wheel given. With --back it returns to the version
# before. Run it as root, as often as you like: it keeps the settings and the data.
# PYTHON names the interpreter. With DESTDIR set it only lays the files out under that folder.
set -eu
umask 022

deploy=$(cd "$(dirname "$0")" && pwd)
root=${DESTDIR:-}
prefix=$root/opt/weftscan
versions=$prefix-versions
settings=$root/etc/weftscan/weftscan.toml
data=/var/lib/weftscan
cache=/var/cache/weftscan
in_use=$(basename "$(readlink "$prefix" || true)")

refuse() {
    echo "install.sh: $*" >&2
    exit 2
}

# Runs a command as the service would, so that it fills the service's cache. The line keeps its share of the time.
as_service() {
    nice runuser -u weftscan -- env -C / -u NUMBA_CACHE_DIR CACHE_DIRECTORY=$cache WEFTSCAN_DATA=$data "$@"
}

libraries_of() {
    echo "$versions/$1"/lib/python*/site-packages
}

# Numba names the folder after the path of the source.
compiled_kernels_of() {
    echo "$cache/numba-${1%%-*}/kernels_$(printf %s "$(libraries_of "$1")/weftscan/kernels" | sha1sum | cut -d' ' -f1)"
}

remove_version() {
    if [ -z "$root" ] && [ -d "$(compiled_kernels_of "$1")" ]; then
        as_service rm -rf "$(compiled_kernels_of "$1")"
    fi
    rm -rf "${versions:?}/$1"
}

has_the_same_libraries() {
    cmp -s "$prefix/constraints.txt" "$deploy/../constraints.txt" && [ "$(realpath "$prefix/bin/python")" = "$python" ]
}

has_the_same_kernels() {
    has_the_same_libraries && [ -d "$(compiled_kernels_of "$in_use")" ] && diff -rq -x __pycache__ \
        "$(libraries_of "$in_use")/weftscan/kernels" "$(libraries_of "$fresh")/weftscan/kernels" >/dev/null
}

# Prints the real path of the interpreter, if the service can use it.
usable_python() {
    "${PYTHON:-python3}" -I - <<'EOF'
import os, sqlite3, sys

python = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
hidden = ("/home/", "/root/", "/run/user/", "/tmp/", "/var/tmp/")
for holds, fault in (
    (sys.version_info >= (3, 15), "is older than 3.15"),
    (sqlite3.sqlite_version_info >= (3, 35), "has SQLite " + sqlite3.sqlite_version + ", and 3.35 is needed"),
    (
        not any((os.path.realpath(path) + "/").startswith(hidden) for path in (python, sys.base_prefix)),
        "is in a folder that ProtectHome or PrivateTmp hides from the service",
    ),
):
    if not holds:
        sys.exit("install.sh: " + python + " " + fault + "; name another, as in PYTHON=/usr/local/bin/python3.15")
print(python)
EOF
}

version_of() {
    if [ -d "$1" ]; then
        sed -n 's/^VERSION = .*"\(.*\)"$/\1/p' "$1/weftscan/__init__.py"
    else
        basename "$1" .tar.gz | cut -d- -f2
    fi
}

prepare_machine() {
    id weftscan >/dev/null 2>&1 ||
        useradd --system --user-group --home-dir $data --shell /usr/sbin/nologin weftscan
    chgrp -R weftscan /etc/weftscan
    chmod -R g+rX /etc/weftscan
    install -d -o weftscan -g weftscan -m 750 $data $cache
    sysctl --quiet --load "$deploy/network/60-weftscan.conf" ||
        echo "install.sh: the socket buffers could not be raised, so cameras may lose frames until they are" >&2
}

check_settings() {
    if [ -z "$root" ] && [ "$(systemctl is-active weftscan.service 2>/dev/null)" = active ]; then
        as_service "$versions/$1/bin/weftscan" config --check "$settings" ||
            refuse "$1 would not start with these settings, so $in_use goes on running"
    fi
}

# Each version keeps its own units, so that going back restores them.
switch_to() {
    if [ -d "$versions/$1/units" ]; then
        install -D -m 644 -t "$root/etc/systemd/system" "$versions/$1"/units/*.service
    fi
    ln -sfn "${versions##*/}/$1" "$prefix.new"
    mv -T "$prefix.new" "$prefix"
    trap - EXIT
    for version in "$versions"/*; do
        case ${version##*/} in
        "$1" | "$in_use") ;;
        *) remove_version "${version##*/}" ;;
        esac
    done
    if [ -n "$in_use" ]; then
        ln -sfn "${versions##*/}/$in_use" "$prefix-before"
    fi
    if [ -z "$root" ]; then
        ln -sfn "$prefix/bin/weftscan" /usr/local/bin/weftscan
        systemctl daemon-reload
        systemctl try-restart weftscan.service 'weftscan-worker@*.service' ||
            refuse "$1 is installed but did not start: see journalctl -u weftscan, or run install.sh --back"
    fi
}

# The new version is built, compiled and tried beside the one in use, so a failure leaves that one as it was.
install_new() {
    [ -f "$1" ] || [ -f "$1/weftscan/__init__.py" ] || refuse "$1: neither a wheel nor a checkout of weftscan"
    package=$(realpath "$1")
    if grep -qs '^[[:space:]]*\[opcua\]' "$settings"; then
        package="${package}[opcua]"
    fi
    python=$(usable_python) || exit 2
    fresh=$(version_of "$1")-$(date +%Y%m%d-%H%M%S)
    mkdir -p "$versions"
    mkdir "$versions/$fresh"
    trap 'remove_version "$fresh"' EXIT
    trap 'exit 130' HUP INT TERM
    if has_the_same_libraries; then
        "$python" -m venv --without-pip "$versions/$fresh"
        cp -al "$(libraries_of "$in_use")/." "$(libraries_of "$fresh")"
        rm -r "$(libraries_of "$fresh")"/weftscan "$(libraries_of "$fresh")"/weftscan-*.dist-info
    else
        "$python" -m venv "$versions/$fresh"
    fi
    cp "$deploy/../constraints.txt" "$versions/$fresh"
    nice "$versions/$fresh/bin/python" -I -m pip install --quiet --constraint "$versions/$fresh/constraints.txt" "$package"
    install -D -m 644 -t "$versions/$fresh/units" "$deploy"/systemd/*.service
    install -D -m 644 -t "$root/etc/sysctl.d" "$deploy/network/60-weftscan.conf"
    if [ ! -e "$settings" ]; then
        mkdir -p "$(dirname "$settings")"
        "$versions/$fresh/bin/weftscan" config "$settings"
        chmod 640 "$settings"
    fi
    if [ -z "$root" ]; then
        prepare_machine
        if has_the_same_kernels; then
            as_service mkdir -p "$(compiled_kernels_of "$fresh")"
            as_service cp -r "$(compiled_kernels_of "$in_use")/." "$(compiled_kernels_of "$fresh")"
        else
            echo "Compiling the kernels"
        fi
        as_service "$versions/$fresh/bin/weftscan" compile
    fi
    check_settings "$fresh"
    switch_to "$fresh"
    if [ -n "$in_use" ]; then
        echo "Upgraded from $in_use to $fresh. To return: install.sh --back"
    else
        echo "Installed $fresh. Check $settings, then: systemctl enable --now weftscan"
    fi
}

go_back() {
    [ -x "$prefix-before/bin/weftscan" ] || refuse "there is no earlier version to go back to"
    before=$(basename "$(readlink "$prefix-before")")
    if [ -z "$root" ] && [ -e $data/rolls.sqlite ]; then
        as_service "$prefix-before/bin/weftscan" rolls >/dev/null ||
            refuse "$before cannot open the database, so $in_use stays; docs/deployment.md says how to go back"
    fi
    check_settings "$before"
    switch_to "$before"
    echo "Went back from $in_use to $before"
}

if [ -z "$root" ]; then
    [ "$(id -u)" = 0 ] || refuse "run it as root"
    systemctl daemon-reload || refuse "systemd does not answer"
fi
case ${1:-} in
--back) go_back ;;
-*) refuse "$1: give a wheel, --back or nothing" ;;
*) install_new "${1:-$deploy/..}" ;;
esac
