#!/usr/bin/env bash
# Runs a command with TARE_TEST_BACKENDS naming a folder that holds Prometheus 3 and VictoriaMetrics.
# Usage: scripts/backends.sh COMMAND [ARG...]
#
# conda-forge has neither, so they are built from source, once. Each gets a throw-away module, which keeps it out of go.mod.
set -euo pipefail

prometheus=v0.316.0 # Prometheus 3.16.0
victoria=v1.151.0

if (($# == 0)); then
	echo "usage: $0 COMMAND [ARG...]" >&2
	exit 2
fi
if [[ -n ${TARE_TEST_BACKENDS:-} ]]; then
	exec "$@"
fi

cache=${XDG_CACHE_HOME:-$HOME/.cache}/tare
folder=$cache/backends-$prometheus-$victoria

build() (
	name=$1 package=$2 version=$3
	[[ -x $folder/$name ]] && exit
	echo "Building $name into $folder (once, up to 15 minutes)"
	module=$(mktemp -d "$folder/build.XXXXXX")
	trap 'rm -rf "$module"' EXIT
	cd "$module"
	export GOWORK=off
	go mod init backend
	go get -tool "$package@$version"
	go build -buildvcs=false -o program "$package"
	# Only a whole program gets the name.
	mv program "$folder/$name"
)

mkdir -p "$folder"
(
	flock 9
	build prometheus3 github.com/prometheus/prometheus/cmd/prometheus "$prometheus"
	build victoriametrics github.com/VictoriaMetrics/VictoriaMetrics/app/victoria-metrics "$victoria"
) 9>"$cache/backends.lock" >&2

TARE_TEST_BACKENDS=$folder exec "$@"
