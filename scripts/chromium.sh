#!/usr/bin/env bash
# Installs Debian's Chromium for the tests of the HTML report, unless a browser is there.
set -euo pipefail

for browser in chromium chromium-browser google-chrome google-chrome-stable \
	"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome" "/Applications/Chromium.app/Contents/MacOS/Chromium"; do
	if command -v "$browser" >/dev/null; then
		exit 0
	fi
done

if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
	echo "Install Chromium or Chrome (on Debian: apt-get install chromium), for the tests of the HTML report" >&2
	exit 1
fi
echo "Installing chromium (once)" >&2
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null
