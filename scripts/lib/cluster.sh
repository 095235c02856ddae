# shellcheck shell=bash disable=SC2154
# Throwaway clusters on private sockets.  Part of harness.sh.

# The one folder that the server's user can write, and that others cannot enter.
run_dir=$scratch/run
mkdir -m 700 "$run_dir"
if ((EUID == 0)); then chown nobody: "$run_dir"; fi

# as_server COMMAND...: runs it in $run_dir; as nobody if we are root, whom the server refuses.
as_server() {
	local drop_root=()

	if ((EUID == 0)); then
		drop_root=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
	fi
	"${drop_root[@]}" env --chdir="$run_dir" HOME="$run_dir" TMPDIR="$run_dir" "$@"
}

as_server test -w "$run_dir" ||
	die "the server's user cannot enter $scratch: set TMPDIR to a folder open to all"

# init_cluster NAME [OPTION...]: runs initdb for $run_dir/NAME.
init_cluster() {
	quietly as_server initdb --pgdata="$run_dir/$1" --username=postgres --auth=trust \
		--encoding=UTF8 --locale=C.UTF-8 --no-sync "${@:2}"
}

# use_cluster NAME: points psql, pgbench and pg_ctl at it.  Its log is $run_dir/NAME.log.
use_cluster() {
	export PGDATA=$run_dir/$1 PGHOST=$run_dir/$1 PGPORT=5432 PGUSER=postgres PGDATABASE=postgres
}

# start_cluster NAME [SETTING=VALUE...]: starts and uses a cluster with buffers preloaded.
# If $run_dir/NAME does not exist yet, creates it, with the extension in database postgres.
# The settings replace those of its previous start.
start_cluster() {
	local log=$run_dir/$1.log created=false setting value

	use_cluster "$1"
	if [[ ! -d $PGDATA ]]; then
		init_cluster "$1"
		echo "include 'harness.conf'" >>"$PGDATA/postgresql.conf"
		created=true
	fi
	for setting in listen_addresses= "unix_socket_directories=$PGHOST" "port=$PGPORT" \
		shared_preload_libraries=buffers "${@:2}"; do
		value=${setting#*=}
		echo "${setting%%=*} = '${value//\'/\'\'}'"
	done >"$PGDATA/harness.conf"

	if ! as_server pg_ctl start --silent --timeout=600 --log="$log"; then
		tail -n 20 "$log" >&2
		die "cluster \"$1\" did not start"
	fi
	if $created; then psql --quiet --command='CREATE EXTENSION buffers'; fi
}

# stop_cluster NAME [MODE]
stop_cluster() {
	as_server pg_ctl stop --silent --timeout=600 --pgdata="$run_dir/$1" --mode="${2:-fast}"
}

stop_all_clusters() {
	local data

	find "$run_dir" -name postmaster.pid -printf '%P\n' | while read -r data; do
		stop_cluster "${data%/*}" immediate 2>/dev/null || true
	done
}
at_exit stop_all_clusters
