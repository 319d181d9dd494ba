#!/usr/bin/env bash
# Installs the publishing systems that tests/publishers runs, on Debian 12.
#   scripts/publishers.sh [wordpress] [jekyll] [pelican] [hexo]     all of them if none is named
# Programs come from apt, and none of those packages has a service. The rest goes into .publishers.
set -euo pipefail

root="$(cd "$(dirname "$0")/.." && pwd)"
home="${NEWSCRAWL_TEST_PUBLISHERS:-$root/.publishers}"

as_root() {
    if ((EUID)); then sudo "$@"; else "$@"; fi
}

apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 "$@"
}

packages() {
    local name missing=()
    for name; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$name" 2>/dev/null) == installed ]] || missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    apt_get update
    apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Unpacked and not installed, since the package would bring Apache and start it.
wordpress() {
    packages mariadb-server-core mariadb-client-core php-cli php-mysql php-gd php-mbstring php-xml
    [[ -d $home/wordpress ]] && return
    apt_get update
    apt-get -qq -o APT::Sandbox::User="$(id -un)" download \
        wordpress wordpress-l10n wordpress-theme-twentytwenty{one,two,three}
    for package in *.deb; do dpkg --extract "$package" .; done
    echo "<?php require getenv('WORDPRESS_CONFIG');" >usr/share/wordpress/wp-config.php
    mv usr/share/wordpress "$home/wordpress"
}

jekyll() {
    packages jekyll jekyll-theme-minima ruby-jekyll-{feed,paginate,seo-tag,sitemap}
    mkdir -p "$home/jekyll"
}

pelican() {
    [[ -d $home/pelican ]] && return
    "${PYTHON:-python3}" -m venv pelican
    pelican/bin/pip install --quiet --disable-pip-version-check 'pelican[markdown]==4.11.*'
    mv pelican "$home/pelican"
}

hexo() {
    [[ -d $home/hexo ]] && return
    command -v npm >/dev/null || packages npm
    mkdir hexo
    npm install --prefix hexo --silent --no-audit --no-fund --ignore-scripts \
        hexo@7 hexo-theme-landscape@1 hexo-renderer-{ejs@2,marked@7,stylus@3} \
        hexo-generator-{archive@2,category@2,feed@3,index@4,sitemap@3,tag@2}
    mv hexo "$home/hexo"
}

if ! command -v apt-get >/dev/null; then
    echo "The publishing systems are set up from Debian's packages: run this on Debian 12." >&2
    exit 1
fi
(($#)) || set -- wordpress jekyll pelican hexo
mkdir -p "$home"
unfinished="$(mktemp -d "$home/unfinished.XXXXXX")"
trap 'rm -rf "$unfinished"' EXIT
cd "$unfinished"
packages libfaketime
for system; do
    case "$system" in
        wordpress | jekyll | pelican | hexo) "$system" ;;
        *) echo "usage: $0 [wordpress] [jekyll] [pelican] [hexo]" >&2; exit 2 ;;
    esac
done
