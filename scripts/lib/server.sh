# shellcheck shell=bash disable=SC2154,SC2034
# Private installations of PostgreSQL under $scratch.  Part of harness.sh.

# Sets $debian_major to the major version that this Debian release packages, if it is Debian.
find_debian_major() {
	debian_major=
	on_debian || return 0
	need_packages postgresql-common
	debian_major=$(PG_SUPPORTED_VERSIONS=debian /usr/share/postgresql-common/supported-versions)
}

# shellcheck disable=SC2120
# install_server [MAJOR]: installs a private server and puts it first on PATH.  Without
# MAJOR it is a copy of $PG_CONFIG's, or else of the system's.  A major that Debian lacks,
# or a release such as 18.1, comes from conda-forge.  Sets $pg_major, $pg_bindir, $server_root
# and $server_make_vars.
install_server() {
	local major=${1:-} pg_config=${PG_CONFIG:-pg_config}

	[[ $major =~ ^(1[5-8](\.[0-9]+)?)?$ ]] || die "PostgreSQL \"$major\" is not one of 15, 16, 17 and 18"
	need_packages gcc libc6-dev make rsync libkrb5-dev
	find_debian_major
	if [[ -z $major && -z ${PG_CONFIG:-} ]]; then major=$debian_major; fi

	server_root=$(mktemp -d "$scratch/server.XXX")
	chmod 755 "$server_root"
	if [[ -z $major ]]; then
		command -v "$pg_config" >/dev/null ||
			die "$pg_config not found: install PostgreSQL 15 to 18 with its headers, or set PG_CONFIG"
		copy_server "$server_root" "$pg_config"
	elif [[ $major == "$debian_major" ]]; then
		need_packages "postgresql-$major" "postgresql-server-dev-$major"
		copy_server "$server_root" "/usr/lib/postgresql/$major/bin/pg_config"
	else
		fetch_server "$server_root" "$major"
	fi

	[[ $("$pg_bindir/pg_config" --pkglibdir) == "$scratch"/* ]] ||
		die "this PostgreSQL installation cannot be copied to a private folder"
	PATH=$pg_bindir:$PATH
	pg_major=$(pg_config --version | grep -oE '[0-9]+' | sed -n 1p)
	server_make_vars+=("PG_CONFIG=$pg_bindir/pg_config")
	say "Using a private $(pg_config --version)"
}

# copy_server ROOT PG_CONFIG
# The server finds its files relative to its executable, so a copy under another root runs.
copy_server() {
	local root=$1 dirs

	mapfile -t dirs < <("$2" --bindir --pkglibdir --sharedir --includedir-server)
	rsync --archive --relative --copy-unsafe-links --no-owner --no-group \
		--exclude=bitcode --exclude=man "${dirs[@]}" "$root"
	pg_bindir=$root${dirs[0]}
	server_make_vars=()
}

# fetch_server ROOT MAJOR
# The environment's files are hard links into micromamba's cache: add files, edit none.
fetch_server() {
	local root=$1/conda

	command -v micromamba >/dev/null ||
		die "PostgreSQL $2 comes from conda-forge and needs micromamba, which is missing"
	quietly micromamba create --yes --prefix "$root" \
		--override-channels --channel conda-forge "postgresql=$2"
	pg_bindir=$root/bin

	# These builds name a compiler, flags and a header of their own build machine.
	[[ -e $root/include/xlocale.h ]] || echo '#include <locale.h>' >"$root/include/xlocale.h"
	server_make_vars=(CC=gcc "CFLAGS=-O2 -g -Wall -Wmissing-prototypes -Wpointer-arith \
		-Wdeclaration-after-statement -Wvla -Wimplicit-fallthrough=3 -Wcast-function-type \
		-Wshadow=compatible-local -Wformat-security \$(COPT)")
}

# add_conda_package NAME: installs it into a server that came from conda-forge.
add_conda_package() {
	quietly micromamba install --yes --prefix "$server_root/conda" --freeze-installed \
		--override-channels --channel conda-forge "$1"
}
