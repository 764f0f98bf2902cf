#!/usr/bin/env bash
# Installs what a real kubelet needs from Debian, if any of it is missing.
set -euo pipefail

if ((EUID != 0)); then
	echo "A real kubelet needs root: run make test-e2e as root" >&2
	exit 1
fi

missing=()
for need in containerd:containerd runc:runc ip:iproute2 unshare:util-linux mount:mount; do
	command -v "${need%:*}" >/dev/null || missing+=("${need#*:}")
done
[[ -x /usr/lib/cni/loopback || -x /opt/cni/bin/loopback ]] || missing+=(containernetworking-plugins)
((${#missing[@]} > 0)) || exit 0

if ! command -v apt-get >/dev/null; then
	echo "Install ${missing[*]} (Debian's names), for the real kubelet" >&2
	exit 1
fi
echo "Installing ${missing[*]} (once)" >&2
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
