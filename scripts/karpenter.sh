#!/usr/bin/env bash
# Builds Karpenter with its kwok provider into .tools/karpenter, once, and copies its CRDs beside it.
# It gets a throw-away module, which keeps it out of go.mod.
set -euo pipefail

module=sigs.k8s.io/karpenter
version=v1.14.1

tools=$(cd "$(dirname "$0")/.." && pwd)/.tools
prefix=$tools/karpenter
mkdir -p "$tools"
exec 9>"$tools/karpenter.lock"
flock 9
if [[ -f $prefix/.installed && $(<"$prefix/.installed") == "$version" ]]; then
	exit 0
fi

echo "Building Karpenter $version into .tools/karpenter (once)" >&2
rm -rf "$prefix"
mkdir -p "$prefix/bin" "$prefix/crds"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export GOWORK=off
go mod init karpenter >&2
go get -tool "$module/kwok@$version" >&2
# Most of the time goes into Kubernetes' generated code, which a test needs neither inlined nor debuggable.
quick='-l -dwarf=false'
go build -buildvcs=false -gcflags="k8s.io/...=$quick" -gcflags="sigs.k8s.io/...=$quick" -ldflags='-s -w' \
	-o "$prefix/bin/karpenter" "$module/kwok"
source=$(go list -m -f '{{.Dir}}' "$module")
install -m 644 "$source"/pkg/apis/crds/*.yaml "$source"/kwok/apis/crds/*.yaml "$prefix/crds"
echo "$version" >"$prefix/.installed"
