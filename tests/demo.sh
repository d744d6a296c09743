#!/bin/bash
# Watches a throw-away nginx under load for two tables, and reloads it in between.
set -euo pipefail

cd "$(dirname "$0")/.."
dir=$(mktemp -d)
started=()

clean_up() {
	((${#started[@]} == 0)) || kill "${started[@]}" 2>/dev/null || true
	wait
	rm -rf "$dir"
}
trap clean_up EXIT

listening() { (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

# A port that no socket on this machine has, in any state.
port=18080
while grep -qs ":$(printf %04X $port) " /proc/net/tcp /proc/net/tcp6; do
	port=$((port + 1))
done

tests/nginx.sh "$dir" $port &
nginx=$!
started+=("$nginx")
for _ in {1..100}; do
	listening $port && break
	sleep 0.1
done
if ! listening $port; then
	echo "nginx did not start: $(cat "$dir/error.log")" >&2
	exit 1
fi

wrk -t1 -c32 -d20s "http://127.0.0.1:$port/" >/dev/null &
started+=($!)

echo "nginx is on 127.0.0.1:$port under load from wrk, and will be reloaded after 7 s."
echo '$ procstat -d 10 nginx'
build/procstat -d 10 nginx &
procstat=$!
started+=("$procstat")
for _ in {1..70}; do
	kill -0 $procstat 2>/dev/null || break
	sleep 0.1
done
kill -HUP $nginx
wait $procstat
