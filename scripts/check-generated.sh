#!/usr/bin/env bash
# Fails if a generated file was out of date, and leaves it brought up to date. Uncommitted changes don't count.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# An index of its own leaves alone what the user has staged.
snapshot() (
	export GIT_INDEX_FILE=$work/index
	git add --all && git write-tree
)

before=$(snapshot)
make generate reference
go mod tidy
go -C bench mod tidy
after=$(snapshot)
if ! git --no-pager diff --exit-code "$before" "$after"; then
	echo "These generated files were out of date, and have been written again: commit them." >&2
	exit 1
fi
