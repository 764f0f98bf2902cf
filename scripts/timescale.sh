#!/usr/bin/env bash
# Runs a command with TARE_TEST_DATABASE_URL pointing at a real TimescaleDB, and stops the server afterwards.
# Usage: scripts/timescale.sh COMMAND [ARG...]
#
# conda-forge has no TimescaleDB, and Debian 13's needs a newer glibc than many hosts have. So it runs in a chroot.
set -euo pipefail

die() {
	echo "$*" >&2
	exit 1
}

(($# > 0)) || die "usage: $0 COMMAND [ARG...]"
if [[ -n ${TARE_TEST_DATABASE_URL:-} ]]; then
	exec "$@"
fi
if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
	die "Run this as root on Debian, or set TARE_TEST_DATABASE_URL to a superuser URL of a server with TimescaleDB"
fi

cache=${XDG_CACHE_HOME:-$HOME/.cache}/tare
root=$cache/timescale-trixie
bin=/usr/lib/postgresql/17/bin

debian_mirror() {
	# shellcheck disable=SC2016 # apt expands these
	apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

bootstrap() {
	if ! command -v debootstrap >/dev/null || [[ -z $(debian_mirror) ]]; then
		apt-get update -qq
		DEBIAN_FRONTEND=noninteractive apt-get install -y -qq debootstrap
	fi
	local mirror
	mirror=$(debian_mirror)
	[[ -n $mirror ]] || die "apt has no Debian mirror: set TARE_TEST_DATABASE_URL to a server with TimescaleDB"

	echo "Installing TimescaleDB into $root (once, about 2 minutes)"
	# An interrupted debootstrap can leave /proc mounted in there.
	rm -rf --one-file-system "$root"
	debootstrap --variant=minbase --include=postgresql-17,postgresql-17-timescaledb trixie "$root" "$mirror" \
		>"$cache/debootstrap.log" 2>&1 || die "debootstrap failed: see $cache/debootstrap.log"
	touch "$root/.installed"
}

mkdir -p "$cache"
(
	flock 9
	[[ -f $root/.installed ]] || bootstrap >&2
) 9>"$cache/timescale.lock"

# Each run has its own folder and port, so that several can share the chroot.
outside=$(mktemp -d "$root/tmp/tare.XXXXXX")
inside=${outside#"$root"}

as_postgres() {
	env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin chroot --userspec=postgres:postgres "$root" "$@"
}

stop() {
	if [[ -f $outside/data/postmaster.pid ]]; then
		as_postgres "$bin/pg_ctl" stop --silent --pgdata "$inside/data" --mode immediate
	fi
	rm -rf "$outside"
}
trap stop EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP

password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "$password" >"$outside/password"
chroot "$root" chown -R postgres:postgres "$inside"
as_postgres "$bin/initdb" --pgdata "$inside/data" --no-sync --encoding UTF8 --locale C \
	--auth scram-sha-256 --pwfile "$inside/password" >/dev/null

cat >>"$outside/data/postgresql.conf" <<CONF
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
shared_preload_libraries = 'timescaledb'
dynamic_shared_memory_type = mmap # the chroot has no /dev/shm
max_connections = 300
timezone = 'UTC'
fsync = off
CONF

for _ in 1 2 3 4 5; do
	port=$((20000 + RANDOM % 10000))
	if as_postgres "$bin/pg_ctl" start --silent --wait --pgdata "$inside/data" --log "$inside/log" -o "-p $port"; then
		TARE_TEST_DATABASE_URL="postgres://postgres:$password@127.0.0.1:$port/postgres?sslmode=disable" "$@"
		exit
	fi
done
die "TimescaleDB didn't start: $(tail -n 20 "$outside/log")"
