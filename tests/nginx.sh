#!/bin/bash
# nginx.sh DIRECTORY PORT [NAME]: becomes a throw-away nginx with two workers, on loopback, with all
# its files in DIRECTORY. It runs under NAME if that is given, from a copy of that name if there is one.
set -euo pipefail

dir=$1 port=$2 name=${3:-nginx}
[[ -e $dir/$name ]] || ln -s "$(cd "$(dirname "$0")/.." && pwd)/build/root/usr/sbin/nginx" "$dir/$name"
cat >"$dir/nginx.conf" <<END
daemon off;
worker_processes 2;
pid $dir/nginx.pid;
events {}
http {
	access_log off;
	client_body_temp_path $dir/body;
	fastcgi_temp_path $dir/fastcgi;
	proxy_temp_path $dir/proxy;
	scgi_temp_path $dir/scgi;
	uwsgi_temp_path $dir/uwsgi;
	server {
		listen 127.0.0.1:$port reuseport;
		location / { return 200 "hello\n"; }
	}
}
END
exec "$dir/$name" -p "$dir" -e "$dir/error.log" -c "$dir/nginx.conf"
