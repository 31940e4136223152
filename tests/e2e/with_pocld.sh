#!/usr/bin/env bash
# with_pocld.sh POCLD SPARE_KIB COMMAND...: runs the command as a client of a new pocld.
# Only for a network namespace: pocld listens on every address, whatever it is told.
set -eu
pocld=$1 spare_kib=$2
shift 2
ip link set lo up
ulimit -c 0
cc -O2 -shared -fPIC -o patient_reader.so "$(dirname "$0")/data/patient_reader.c" -pthread -ldl
POCL_DEVICES=cpu "$pocld" -a 127.0.0.1 -p 10998 >pocld.log 2>&1 &
server=$!
trap 'kill -9 "$server" 2>/dev/null || true' EXIT
for _ in $(seq 600); do
    [ -z "$(ss -Hltn 'sport = 10998')" ] || break
    sleep 0.05
done

# The cap must wait until the server has built its kernel, which the first sample shows.
cap_server() {
    until grep -qs '"type":"sample"' ./*/journal.jsonl; do
        kill -0 "$server" 2>/dev/null || return 0
        sleep 0.02
    done
    used_kib=$(awk '/^VmData/ { print $2 }' "/proc/$server/status")
    prlimit --pid "$server" --data=$(((used_kib + spare_kib) * 1024))
}
[ "$spare_kib" = 0 ] || cap_server &

LD_PRELOAD=$PWD/patient_reader.so POCL_DEVICES=remote POCL_REMOTE0_PARAMETERS=127.0.0.1:10998/0 "$@"
