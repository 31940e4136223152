#!/usr/bin/env bash
# repro_pocld.sh SOAK FOLDER [--keep-server]: makes the reproducer for the leak of pocld 6.0 in a new
# folder, and shows a fresh server growing under it. Each trial gets a new server, unless it is kept.
set -eu
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/soak/drivers/pocl-6.0

# pocld listens on every address, whatever it is told.
if [ -z "${IN_NAMESPACE:-}" ]; then
    IN_NAMESPACE=1 exec unshare -rn bash "$0" "$@"
fi

listens() {
    [ -n "$(ss -Hltn 'sport = 10998')" ]
}

stop_server() {
    [ ! -e server.pid ] || kill -9 "$(cat server.pid)" 2>/dev/null || true
    while listens; do sleep 0.05; done
}

start_server() {
    stop_server
    POCL_DEVICES=cpu env -u LD_PRELOAD "./$name" -a 127.0.0.1 -p 10998 >server.log 2>&1 &
    echo $! >server.pid
    disown
    for _ in $(seq 600); do
        ! listens || return 0
        sleep 0.05
    done
    return 1
}

soak=$(realpath "$1")
reader=$(realpath "$(dirname "$0")/../e2e/data/patient_reader.c")
mkdir "$2"
cd "$2"
ip link set lo up
cc -O2 -shared -fPIC -o patient_reader.so "$reader" -pthread -ldl
export name=pocld$$ OCL_ICD_VENDORS=$prefix/etc/OpenCL/vendors
export POCL_DEVICES=remote POCL_REMOTE0_PARAMETERS=127.0.0.1:10998/0
ln -s "$prefix/bin/pocld" "$name"
restart=(--restart-driver "bash restart.sh")
[ "${3:-}" != --keep-server ] || restart=()
{ declare -f listens stop_server start_server; echo start_server; } >restart.sh
trap stop_server EXIT

start_server
export LD_PRELOAD=$PWD/patient_reader.so
"$soak" --iters 10000 --driver-process "$name" --out run || [ $? = 1 ]
"$soak" repro run "${restart[@]}" --out bundle
make -s -C bundle
start_server
status=0
bundle/repro || status=$?
[ "$status" = 1 ]
