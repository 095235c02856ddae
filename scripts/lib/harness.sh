# shellcheck shell=bash
#
# Source this file to get a private server with buffers installed:
#
#   source "$(dirname "$0")/../scripts/lib/harness.sh"
#   need_packages gnuplot-nox                  # packages.sh
#   install_server                             # server.sh
#   install_buffers TESTING=1                  # build.sh
#   start_cluster main shared_buffers=1GB      # cluster.sh
#   psql -c 'SELECT * FROM buffers.summary'
#
# $checkout is the source tree, and $scratch a folder that the server's user can read.
# However the script ends, clusters under $scratch are stopped and $scratch is removed.
# The EXIT trap is taken: register more work with at_exit.

set -euo pipefail

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

say() {
	printf '== %s\n' "$*" >&2
}

die() {
	printf 'error: %s\n' "$*" >&2
	exit 1
}

# quietly COMMAND...: shows the command's output only if it fails, and then exits.
quietly() {
	"$@" >"$scratch/output" 2>&1 && return
	cat "$scratch/output" >&2
	die "failed: $*"
}

# at_exit FUNCTION: runs it when the script ends, before those registered earlier.
at_exit() {
	exit_hooks=("$1" "${exit_hooks[@]}")
}

run_exit_hooks() {
	local hook
	trap '' INT TERM HUP PIPE
	for hook in "${exit_hooks[@]}"; do
		"$hook" || true
	done
	cd / && rm -rf "$scratch"
}

# Nothing in the caller's environment may lead to another cluster or build.
for name in "${!PG@}"; do
	case $name in
	PG_CONFIG | PG_TEST_*) ;;
	*) unset "$name" ;;
	esac
done
unset MAKEFLAGS MAKELEVEL MFLAGS DESTDIR
export LC_ALL=C.UTF-8 PSQLRC=/dev/null
umask 022

exit_hooks=()
scratch=$(mktemp -d -t buffers.XXXXXX)
chmod 755 "$scratch"
trap run_exit_hooks EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM

# shellcheck source=scripts/lib/packages.sh
source "$checkout/scripts/lib/packages.sh"
# shellcheck source=scripts/lib/server.sh
source "$checkout/scripts/lib/server.sh"
# shellcheck source=scripts/lib/build.sh
source "$checkout/scripts/lib/build.sh"
# shellcheck source=scripts/lib/cluster.sh
source "$checkout/scripts/lib/cluster.sh"
