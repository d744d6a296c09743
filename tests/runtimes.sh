#!/bin/bash
# runtimes.sh DIRECTORY: gets the versions that `make test-runtimes` tests, from conda-forge.
set -euo pipefail

if ! command -v micromamba >/dev/null; then
	echo "make test-runtimes needs micromamba in PATH" >&2
	exit 1
fi
for package in python=3.{8,9,10,11,12,13,14} openjdk={11,21,25} go-nocgo=1.{23,26} nodejs={22,24} \
	postgresql={14,16,17,18} py-spy; do
	[[ -d $1/${package/=/-} ]] || micromamba create -q -y -c conda-forge -p "$1/${package/=/-}" "$package"
done
