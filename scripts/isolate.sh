#!/usr/bin/env bash
# Runs a command where a real kubelet or Karpenter can't touch this machine: in namespaces and cgroups of its own, removed afterwards.
# Usage: scripts/isolate.sh COMMAND [ARG...]
#
# The script runs three times: outside, to prepare and clean up; with --enter, to move into the new cgroups;
# and with --init, as PID 1 of the new namespaces.
set -euo pipefail

self=$(realpath "$0")
# testenv.NodeAddress is the same. The API server refuses to proxy to a node on a loopback address.
node_address=10.99.0.1

die() {
	echo "$*" >&2
	exit 1
}

unified() { [[ $(stat -f -c %T /sys/fs/cgroup) == cgroup2fs ]]; }

# Prints the controllers and this process's path, for each v1 hierarchy.
hierarchies() { sed -n 's/^[1-9][0-9]*:\([^:]*\):/\1 /p' /proc/self/cgroup; }

make_v1_cgroups() {
	local controllers path mount root parent
	while read -r controllers path; do
		read -r mount root < <(findmnt -rn -t cgroup -O "$controllers" -o TARGET,FSROOT) ||
			die "the cgroup hierarchy $controllers is not mounted"
		parent=$mount/${path#"$root"}
		mkdir "$parent/$name"
		cgroups+=("$parent/$name")
		if [[ -f $parent/cpuset.cpus ]]; then
			cat "$parent/cpuset.cpus" >"$parent/$name/cpuset.cpus"
			cat "$parent/cpuset.mems" >"$parent/$name/cpuset.mems"
		fi
	done < <(hierarchies)
}

# A v2 cgroup with processes can't hand controllers down, so the parent is the nearest one that already does.
make_v2_cgroup() {
	local parent
	parent=$(realpath "/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)")
	until (($(grep -owE 'cpu|cpuset|memory|pids' "$parent/cgroup.subtree_control" | wc -l) == 4)); do
		[[ $parent != /sys/fs/cgroup ]] ||
			die "no cgroup delegates cpu, cpuset, memory and pids: run this under systemd-run --scope -p Delegate=yes"
		parent=$(dirname "$parent")
	done
	mkdir "$parent/$name"
	cgroups+=("$parent/$name")
}

remove_cgroup() {
	for _ in {1..300}; do
		# A frozen process can't die.
		find "$1" -name freezer.state -exec sh -c 'echo THAWED >"$1"' - {} \; 2>/dev/null || true
		find "$1" -depth -type d -delete 2>/dev/null && return 0
		sleep 0.1
	done
	echo "could not remove the cgroup $1" >&2
	return 1
}

clean_up() {
	local status=$? cgroup
	trap '' INT TERM HUP PIPE
	# unshare takes PID 1 with it, and the kernel then ends the whole namespace.
	if [[ -n $running ]]; then
		{ kill -KILL "$running" && wait "$running"; } 2>/dev/null || true
	fi
	for cgroup in "${cgroups[@]}"; do
		remove_cgroup "$cgroup" || status=1
	done
	rm -rf --one-file-system "$work"
	exit "$status"
}

outside() {
	(($# > 0)) || die "usage: $0 COMMAND [ARG...]"
	((EUID == 0)) || die "Namespaces and cgroups need root: run this as root"
	[[ ! $self =~ ^/(var/lib|var/log|run)/ ]] || die "The kubelet gets its own /var/lib, /var/log and /run: move the checkout elsewhere"

	# Not /tmp, which is often in memory, where files would count as the containers' working set.
	work=$(mktemp -d /var/tmp/tare-kubelet.XXXXXX)
	name=${work##*/} cgroups=() running=
	trap clean_up EXIT
	trap 'exit 130' INT
	trap 'exit 143' TERM HUP
	# PostgreSQL runs as another user, who has to pass through.
	chmod 711 "$work"
	if unified; then make_v2_cgroup; else make_v1_cgroups; fi
	printf '%s\n' "${cgroups[@]}" >"$work/cgroups"

	setpriv --pdeathsig KILL "$self" --enter "$work" "$@" &
	running=$!
	local status=0
	wait "$running" || status=$?
	running=
	exit "$status"
}

enter() {
	local cgroup
	while read -r cgroup; do
		echo $$ >"$cgroup/cgroup.procs"
	done <"$1/cgroups"
	local namespaces=(--net --mount --uts --ipc --pid --fork --kill-child --mount-proc)
	if unified; then
		# Only a cgroup without processes can hand controllers down, so step into a leaf once the namespace has its root.
		cgroup=$(<"$1/cgroups")
		mkdir "$cgroup/init"
		# shellcheck disable=SC2016 # the inner shell expands these
		exec unshare --cgroup sh -c 'echo $$ >"$0/init/cgroup.procs" && exec "$@"' "$cgroup" unshare "${namespaces[@]}" "$self" --init "$@"
	fi
	exec unshare --cgroup "${namespaces[@]}" "$self" --init "$@"
}

# Mounted from inside the cgroup namespace, a hierarchy shows only the cgroup that was made for it.
mount_cgroups() {
	local controllers path controller
	if unified; then
		umount --recursive /sys/fs/cgroup
		mount -t cgroup2 cgroup2 /sys/fs/cgroup
		sed 's/[^ ]\+/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
		return
	fi
	umount --recursive /sys/fs/cgroup
	mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
	while read -r controllers _; do
		path=/sys/fs/cgroup/${controllers#name=}
		mkdir "$path"
		mount -t cgroup -o "${controllers/#name=/none,name=}" cgroup "$path"
		if [[ $controllers == *,* ]]; then
			for controller in ${controllers//,/ }; do ln -s "$controllers" "/sys/fs/cgroup/$controller"; done
		fi
	done < <(hierarchies)
}

# The kubelet insists on these values. It is shown files that hold them, and the kernel's own stay as they are.
fake_sysctls() {
	local setting
	mount --bind /proc/sys /proc/sys
	mount -o remount,bind,ro /proc/sys
	for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
		kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
		echo "${setting#*=}" >"$work/${setting##*/}"
		mount --bind "$work/${setting##*/}" "/proc/sys/${setting%=*}"
	done
}

init() {
	(($$ == 1)) || die "--init is for the script's own use"
	work=$1
	shift
	local folder
	for folder in /var/lib /var/log /run /dev/shm; do
		mkdir -p "$work$folder"
		chmod --reference="$folder" "$work$folder"
		mount --no-mtab --bind "$work$folder" "$folder"
	done
	mount_cgroups
	mount -o remount,bind,ro /sys
	fake_sysctls
	mount --make-rshared /
	ip link set lo up
	ip address add "$node_address/32" dev lo
	mkdir -m 1777 "$work/tmp"
	# No exec: this shell stays, to reap the containers' shims.
	TMPDIR=$work/tmp TARE_TEST_ISOLATED=1 "$@"
}

case ${1:-} in
--enter) enter "${@:2}" ;;
--init) init "${@:2}" ;;
*) outside "$@" ;;
esac
