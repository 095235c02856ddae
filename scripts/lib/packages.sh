# shellcheck shell=bash disable=SC2154
# Installing Debian packages.  Part of harness.sh.

no_cluster_conf=/etc/postgresql-common/createcluster.d/buffers-no-cluster-$$.conf
package_lists_are_fresh=false

on_debian() {
	[[ -e /etc/debian_version ]]
}

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# with_apt FUNCTION [ARGUMENT...]: runs it with fresh package lists.  Scripts that run side by
# side take turns, since apt does not wait for its locks.
with_apt() {
	local lock

	exec {lock}</etc/debian_version
	flock "$lock"
	$package_lists_are_fresh || quietly as_root apt-get update
	package_lists_are_fresh=true
	"$@"
	exec {lock}<&-
}

install_packages() {
	at_exit allow_main_cluster
	as_root mkdir -p "${no_cluster_conf%/*}"
	as_root tee "$no_cluster_conf" <<<'create_main_cluster = false' >/dev/null
	quietly as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get install --yes --no-install-recommends --no-remove "$@"
	allow_main_cluster
}

# need_packages PACKAGE...: installs those that are missing, and creates no cluster.
# Without Debian's package manager it can only name them.
need_packages() {
	local package missing=()

	if ! on_debian; then
		say "This needs your system's equivalents of these Debian packages: $*"
		return
	fi
	for package; do
		[[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>&1) == installed ]] ||
			missing+=("$package")
	done
	((${#missing[@]} > 0)) || return 0

	say "Installing ${missing[*]}"
	as_root true || die "as root, run: apt-get install ${missing[*]}"
	with_apt install_packages "${missing[@]}"
}

# unpack_package PACKAGE: puts its programs on PATH without installing it, which would start its
# service.
unpack_package() {
	local root=$scratch/$1

	on_debian || die "this needs your system's equivalent of the Debian package $1"
	mkdir "$root"
	with_apt quietly env --chdir="$root" apt-get download "$1"
	dpkg-deb --extract "$root"/*.deb "$root"
	PATH=$root/usr/bin:$PATH
}

allow_main_cluster() {
	[[ ! -e $no_cluster_conf ]] || as_root rm "$no_cluster_conf"
}
