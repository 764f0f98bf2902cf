#!/usr/bin/env bash
# Runs promtool: the one on PATH, else Debian's, unpacked into .tools/promtool once. conda-forge's Prometheus lacks it.
# The package is not installed, since that would start a Prometheus service.
set -euo pipefail

if command -v promtool >/dev/null; then
	exec promtool "$@"
fi

prefix=$(cd "$(dirname "$0")/.." && pwd)/.tools/promtool
if [[ ! -x $prefix/promtool ]]; then
	if ! command -v apt-get >/dev/null; then
		echo "Put promtool on PATH: it comes with Prometheus, from https://prometheus.io/download" >&2
		exit 1
	fi
	echo "Unpacking Debian's promtool into .tools/promtool (once)" >&2
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	# Debian 13 moved promtool into a package of its own.
	download() { (cd "$work" && { apt-get -qq download promtool 2>/dev/null || apt-get -qq download prometheus; }); }
	# A fresh machine has no package lists, and an old one has stale ones.
	download || { apt-get -qq update && download; }
	dpkg -x "$work"/*.deb "$work/files"
	install -D "$work/files/usr/bin/promtool" "$prefix/promtool"
fi
"$prefix/promtool" "$@"
