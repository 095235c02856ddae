# shellcheck shell=bash disable=SC2154,SC2034
# Building extensions into the private server.  Part of harness.sh.

# A copy of the sources that the server's user can read, as the checkout may not be.
tree=$scratch/tree

# copy_sources FROM TO: only files whose content differs get a new time, as make needs.
copy_sources() {
	rsync --recursive --links --checksum --perms --chmod=a+rX --delete \
		--exclude={/.git,/build,'/.built-*','*.o','*.d','*.so'} "$1/" "$2"
}

# make_install DIRECTORY [VARIABLE=VALUE...]: a PGXS build and install for the private server.
make_install() {
	quietly make --silent --jobs="$(nproc)" --directory="$1" \
		"${server_make_vars[@]}" "${@:2}" install
}

# For builds that are not there to show speed: it takes less than half the time.
unoptimized='COPT=-Werror -O0 -g0'

# install_buffers [VARIABLE=VALUE...]: builds buffers with these make variables, installs it
# over any earlier build, and refreshes $tree.  Objects are kept in build/ for the next run.
install_buffers() {
	local objects lock

	say "Building buffers $*"
	objects=$checkout/build/pg$pg_major-$(cksum <<<"$(pg_config --version) $*" | cut -d ' ' -f 1)
	mkdir -p "$objects"
	exec {lock}<"$objects"
	flock "$lock"
	copy_sources "$checkout" "$objects"
	rm -f "$objects/buffers.so"
	make_install "$objects" "$@"
	copy_sources "$objects" "$tree"
	exec {lock}<&-
}

# install_extension DIRECTORY [VARIABLE=VALUE...]: builds and installs another PGXS extension
# of the checkout, such as examples/pagefile.  Call install_buffers first.
install_extension() {
	make_install "$tree/$1" "${@:2}"
}
