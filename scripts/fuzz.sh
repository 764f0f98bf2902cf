#!/usr/bin/env bash
# Runs each fuzz target for a while. An input that fails is written to the package's testdata/fuzz, where `go test` replays it.
# Usage: scripts/fuzz.sh TIME [REGEXP]
#
# `go test -fuzz` would rebuild every dependency with coverage counters, which takes minutes. Here only Tare's packages get them.
set -euo pipefail
cd "$(dirname "$0")/.."

time=${1:?usage: $0 TIME [REGEXP]} only=${2:-.}
module=$(go list -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

ran=0 failed=()
for dir in $(go list -f '{{.Dir}}' ./...); do
	targets=$(grep -hos '^func Fuzz[A-Za-z0-9_]*' "$dir"/*_test.go | cut -c6- | grep -E -- "$only") || continue
	go test -c -vet=off -ldflags=-w -gcflags="$module/...=-d=libfuzzer" -o "$work/test" "$dir"
	for target in $targets; do
		echo "$target, in ${dir#"$PWD"/}"
		ran=$((ran + 1))
		if (cd "$dir" && "$work/test" -test.run '^$' -test.fuzz "^$target\$" -test.fuzztime "$time" -test.fuzzminimizetime 100x \
			-test.fuzzcachedir "$(go env GOCACHE)/fuzz/$module${dir#"$OLDPWD"}") >"$work/log" 2>&1; then
			grep '^fuzz: ' "$work/log" | tail -n 1
		else
			cat "$work/log"
			failed+=("$target")
		fi
	done
done
((ran > 0)) || { echo "No fuzz target matches $only" >&2; exit 2; }
((${#failed[@]} == 0)) || { echo "Failed: ${failed[*]}" >&2; exit 1; }
