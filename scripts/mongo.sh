#!/bin/sh
# A MongoDB server for development, on loopback only.
#   scripts/mongo.sh [start]   install if need be, start, and print its URL
#   scripts/mongo.sh install   only install: the tests start servers of their own
#   scripts/mongo.sh stop
set -eu

home="$(cd "$(dirname "$0")/.." && pwd)/.mongo"
port="${MONGO_PORT:-27017}"

find_mongod() {
    if [ -x "$home/env/bin/mongod" ]; then
        echo "$home/env/bin/mongod"
    else
        command -v "${NEWSCRAWL_TEST_MONGOD:-mongod}"
    fi
}

install() {
    find_mongod >/dev/null && return
    if ! command -v micromamba >/dev/null; then
        echo "Neither mongod nor micromamba is on the PATH. Install MongoDB 5 or later, or" >&2
        echo "micromamba (https://mamba.readthedocs.io), and run this again." >&2
        echo "The tests need it. newscrawl itself does not: its default store is SQLite." >&2
        exit 1
    fi
    echo "Installing MongoDB from conda-forge into $home/env" >&2
    micromamba create --quiet --yes --prefix "$home/env" --override-channels -c conda-forge mongodb
}

# After a crash the saved id may have passed to another program, so look at what it runs.
running() {
    pid="$(cat "$home/pid" 2>/dev/null)" || return 1
    args="$(tr '\0' ' ' 2>/dev/null <"/proc/$pid/cmdline" || ps -ww -o args= -p "$pid" 2>/dev/null)"
    case "$args" in *"--dbpath $home/db"*) return 0 ;; *) return 1 ;; esac
}

start() {
    install
    if ! running; then
        mkdir -p "$home/db"
        : >"$home/log"
        nohup "$(find_mongod)" --dbpath "$home/db" --bind_ip 127.0.0.1 --port "$port" \
            --nounixsocket --setParameter diagnosticDataCollectionEnabled=false \
            >"$home/log" 2>&1 </dev/null &
        echo $! >"$home/pid"
        echo "$port" >"$home/port"
        until grep -q "Waiting for connections" "$home/log"; do
            sleep 0.2
            if ! running; then
                echo "mongod did not start; see $home/log." >&2
                echo "If port $port is taken, choose another with MONGO_PORT." >&2
                exit 1
            fi
        done
    fi
    echo "MongoDB is running: --store mongodb://127.0.0.1:$(cat "$home/port")/newscrawl"
}

stop() {
    if running; then
        kill "$pid"
        while running; do sleep 0.2; done
    fi
    rm -f "$home/pid"
}

case "${1:-start}" in
    install) install ;;
    start) start ;;
    stop) stop ;;
    *) echo "usage: $0 [start|install|stop]" >&2; exit 2 ;;
esac
