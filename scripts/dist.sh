#!/usr/bin/env bash
# Writes an archive for each platform, and their checksums, into a folder.
# Usage: scripts/dist.sh FOLDER VERSION OS/ARCH...
set -euo pipefail

if (($# < 3)); then
	echo "usage: $0 FOLDER VERSION OS/ARCH..." >&2
	exit 2
fi
mkdir -p "$1"
folder=$(cd "$1" && pwd) version=$2
shift 2
cd "$(dirname "$0")/.."
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

archives=()
for platform; do
	name=tare_${version}_${platform/\//_}
	echo "Building $name" >&2
	# Static, so that it runs on any distribution. Only the agent's NVML needs cgo, and the image has that.
	CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} \
		go build -trimpath -ldflags "-s -w -X main.release=$version" -o "$stage/$name/tare" ./cmd/tare
	cp -R LICENSE README.md docs "$stage/$name"
	tar -C "$stage" -czf "$folder/$name.tar.gz" "$name"
	archives+=("$name.tar.gz")
done

cd "$folder"
if command -v sha256sum >/dev/null; then
	sha256sum "${archives[@]}"
else
	shasum -a 256 "${archives[@]}"
fi | tee checksums.txt
