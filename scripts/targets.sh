#!/bin/sh
# Installs the servers that the tests of `export --to` start on loopback.
#   scripts/targets.sh postgresql   unless the machine has it
#   scripts/targets.sh others       OpenSearch, and SeaweedFS for S3
set -eu

home="$(cd "$(dirname "$0")/.." && pwd)/.servers"

install() {
    name=$1
    shift
    if ! command -v micromamba >/dev/null; then
        echo "The tests need: $*. Install that, or micromamba" >&2
        echo "(https://mamba.readthedocs.io), and run this again." >&2
        exit 1
    fi
    echo "Installing $* from conda-forge into $home/$name" >&2
    micromamba create --quiet --yes --prefix "$home/$name" --override-channels -c conda-forge "$@"
}

case "${1:-}" in
    postgresql)
        for program in "$home/postgresql/bin/initdb" /usr/lib/postgresql/*/bin/initdb initdb; do
            command -v "$program" >/dev/null && exit
        done
        install postgresql postgresql ;;
    others) [ -x "$home/others/bin/weed" ] || install others opensearch seaweedfs ;;
    *) echo "usage: $0 postgresql|others" >&2; exit 2 ;;
esac
